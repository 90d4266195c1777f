import { MAX_LINE_LENGTH } from '../../files/limits.ts';
import { type Unwrapped, unwrap } from './envelope.ts';
import { parseLine } from './line.ts';
import type { Stage } from './stage.ts';

/** Rejoins the lines that a container runtime cut at 16 KB. */
export function rejoiningCutLines(next: Stage<Unwrapped>): Stage<Unwrapped> {
  let first: Unwrapped | undefined;
  let text = '';

  function release(): void {
    if (first) next.add({ ...first, line: unwrap(text).line, partial: false });
    first = undefined;
  }

  return {
    add(piece) {
      const { line, partial, channel } = piece;
      // The other channel's lines may fall between the pieces.
      if (first && channel !== first.channel) return next.add(piece);
      // A filter may have dropped the last piece, and some shippers rejoin a line but leave its mark.
      if (first && (typeof line !== 'string' || parseLine(piece).structured)) release();
      if (typeof line !== 'string' || !(first || partial)) return next.add(piece);

      text = first ? text + line : line;
      first ??= piece;
      if (!partial || text.length > MAX_LINE_LENGTH) release();
    },
    end() {
      release();
      next.end();
    },
  };
}
