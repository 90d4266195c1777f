import { MAX_LINE_LENGTH } from '../../files/limits.ts';
import { type Unwrapped, unwrap } from './envelope.ts';
import { parseLine } from './line.ts';
import type { Stage } from './stage.ts';

/** Rejoins the lines that a container runtime cut at 16 KB. */
export function rejoiningCutLines(next: Stage<Unwrapped>): Stage<Unwrapped> {
  let first: Unwrapped | undefined;
  let text = '';

  function flush(): void {
    if (first) next.add({ ...first, line: unwrap(text).line, partial: false });
    first = undefined;
  }

  return {
    add(partialLine) {
      const { line, partial, channel } = partialLine;
      // The other channel's lines may fall between the partial lines.
      if (first && channel !== first.channel) return next.add(partialLine);
      // A filter may have dropped the last part, and some shippers rejoin a line but leave its mark.
      if (first && (typeof line !== 'string' || parseLine(partialLine).structured)) flush();
      if (typeof line !== 'string' || !(first || partial)) return next.add(partialLine);

      text = first ? text + line : line;
      first ??= partialLine;
      if (!partial || text.length > MAX_LINE_LENGTH) flush();
    },
    end() {
      flush();
      next.end();
    },
  };
}
