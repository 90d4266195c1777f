import { assembling } from '../assemble.ts';
import type { Unwrapped } from '../envelope.ts';
import type { Entry } from './spread-records.ts';
import type { Stage } from './stage.ts';

const MOST_OPEN = 500;

/** Assembles each container's lines apart, since another's may fall in the middle of a panic. */
export function assemblingByContainer(next: Stage<Entry>): Stage<Unwrapped> {
  const open = new Map<string, Stage<Unwrapped>>();
  const shared: Stage<Entry> = { add: (entry) => next.add(entry), end() {} };

  function endAll(): void {
    for (const stages of open.values()) stages.end();
    open.clear();
  }

  return {
    add(line) {
      const { emitter } = line;
      const key = emitter ? `${emitter.namespace}/${emitter.pod}/${emitter.container}` : '';
      let stages = open.get(key);
      if (!stages) {
        if (open.size >= MOST_OPEN) endAll();
        stages = assembling(shared);
        open.set(key, stages);
      }
      stages.add(line);
    },
    end() {
      endAll();
      next.end();
    },
  };
}
