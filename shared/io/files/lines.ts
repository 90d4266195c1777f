import { InputError } from '../../base/errors.ts';
import type { Chunks } from './decode.ts';
import { MAX_LINE_LENGTH, MEGABYTE } from './limits.ts';

export const LF = 0x0a;
const CR = 0x0d;

/** Regroups chunks into blocks of whole lines, since an await per line would cost more than parsing it. */
export async function* lineBlocks(chunks: Chunks, name: string): Chunks {
  let unfinished: Buffer[] = [];
  let length = 0;
  for await (const chunk of chunks) {
    const newline = chunk.includes(LF) ? LF : CR;
    const first = chunk.indexOf(newline);
    if (length + (first < 0 ? chunk.length : first) > MAX_LINE_LENGTH) {
      throw new InputError(`${name} has a line longer than the limit of ${MAX_LINE_LENGTH / MEGABYTE} MB`);
    }
    const last = chunk.lastIndexOf(newline);
    if (first >= 0) {
      yield Buffer.concat([...unfinished, chunk.subarray(0, first + 1)]);
      if (last > first) yield chunk.subarray(first + 1, last + 1);
      unfinished = [];
      length = 0;
    }
    unfinished.push(Buffer.from(chunk.subarray(last + 1)));
    length += chunk.length - last - 1;
  }
  if (length > 0) yield Buffer.concat(unfinished);
}

/** The lines of a text, whichever way they end. */
export function linesOf(text: string): string[] {
  const unix = text.includes('\r') ? text.replace(/\r\n?/g, '\n') : text;
  const lines: string[] = [];
  // On a text of one line, which is the usual, this is several times as fast as `split`.
  for (let start = 0; start < unix.length; ) {
    const newline = unix.indexOf('\n', start);
    const end = newline < 0 ? unix.length : newline;
    lines.push(unix.slice(start, end));
    start = end + 1;
  }
  return lines;
}
