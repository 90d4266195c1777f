import { assembling } from './assemble.ts';
import type { Emitter, Unwrapped } from './envelope.ts';
import type { EmittedRecord } from './multiline.ts';
import type { Stage } from './stage.ts';

const MAX_OPEN = 500;

const isSame = (a: Emitter | undefined, b: Emitter | undefined): boolean =>
  a?.pod === b?.pod && a?.container === b?.container && a?.namespace === b?.namespace;

/** Assembles each container's lines separately, since another's may fall in the middle of a panic. */
export function assemblingByContainer(next: Stage<EmittedRecord>): Stage<Unwrapped> {
  const open = new Map<string, Stage<Unwrapped>>();
  const shared: Stage<EmittedRecord> = { add: (item) => next.add(item), end() {} };

  let last: { emitter?: Emitter; stages: Stage<Unwrapped> } | undefined;

  function endAll(): void {
    for (const stages of open.values()) stages.end();
    open.clear();
  }

  function stagesOf(emitter: Emitter | undefined): Stage<Unwrapped> {
    const key = emitter ? `${emitter.namespace}/${emitter.pod}/${emitter.container}` : '';
    let stages = open.get(key);
    if (!stages) {
      if (open.size >= MAX_OPEN) endAll();
      stages = assembling(shared);
      open.set(key, stages);
    }
    return stages;
  }

  return {
    add(line) {
      const { emitter } = line;
      // Lines come in long stretches from one container.
      if (!last || !isSame(last.emitter, emitter)) last = { emitter, stages: stagesOf(emitter) };
      last.stages.add(line);
    },
    end() {
      endAll();
      next.end();
    },
  };
}
