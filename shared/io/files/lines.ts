import { InputError } from '../../base/errors.ts';
import { MAX_LINE_LENGTH, MEGABYTE } from './limits.ts';

export const linesOf = (text: string): string[] => text.split(text.includes('\r') ? /\r\n?|\n/ : '\n');

/** The complete lines of each chunk. `readline` cannot limit a line's length, and takes twice as long. */
export async function* lineBatches(chunks: AsyncIterable<string>, name: string): AsyncIterable<string[]> {
  let unfinished = '';
  let afterCr = false;
  for await (const chunk of chunks) {
    const lines = linesOf(afterCr ? chunk.replace(/^\n/, '') : chunk);
    afterCr = chunk.endsWith('\r');
    lines[0] = unfinished + lines[0];
    if (lines[0].length > MAX_LINE_LENGTH) {
      throw new InputError(`${name} has a line longer than the limit of ${MAX_LINE_LENGTH / MEGABYTE} MB`);
    }
    unfinished = lines.pop() ?? '';
    yield lines;
  }
  if (unfinished) yield [unfinished];
}
