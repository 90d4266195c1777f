/** Reads text as people save it: plain or gzipped, UTF-8 or the UTF-16 that PowerShell's `>` writes. */
import { createReadStream } from 'node:fs';
import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { InputError } from '../errors.ts';
import { fileError } from './paths.ts';

export const STANDARD_INPUT = '-';

export const displayName = (path: string): string => (path === STANDARD_INPUT ? 'standard input' : path);

export async function* textChunks(path: string): AsyncGenerator<string> {
  try {
    let { head, bytes } = await peek(path === STANDARD_INPUT ? process.stdin : createReadStream(path));
    if (head[0] === 0x1f && head[1] === 0x8b) {
      // The pipeline hands its errors to whoever reads the last stream.
      ({ head, bytes } = await peek(pipeline(Readable.from(bytes), createGunzip(), () => {})));
    }
    const decoder = new TextDecoder(encodingOf(head));
    for await (const chunk of bytes) yield decoder.decode(chunk, { stream: true });
    yield decoder.decode();
  } catch (error) {
    throw fileError('read', displayName(path), error);
  }
}

export async function readText(path: string, mostMegabytes: number): Promise<string> {
  let text = '';
  for await (const chunk of textChunks(path)) {
    text += chunk;
    if (text.length > mostMegabytes * 2 ** 20) {
      throw new InputError(`${displayName(path)} is over the limit of ${mostMegabytes} MB`);
    }
  }
  return text;
}

/** Yields the lines of each chunk together, since an await per line would cost more than parsing it. */
export async function* lineBatches(path: string, longestLine: number): AsyncGenerator<string[]> {
  let unfinished = '';
  for await (const chunk of textChunks(path)) {
    const lines = chunk.split(/\r\n?|\n/);
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? '';
    if (unfinished.length > longestLine) {
      throw new InputError(`${displayName(path)} has a line longer than the limit of ${longestLine / 2 ** 20} MB`);
    }
    yield lines;
  }
  yield [unfinished];
}

async function peek(stream: AsyncIterable<Buffer>): Promise<{ head: Buffer; bytes: AsyncIterable<Buffer> }> {
  const iterator = stream[Symbol.asyncIterator]();
  let head = Buffer.alloc(0);
  while (head.length < 2) {
    const next = await iterator.next();
    if (next.done) break;
    head = Buffer.concat([head, next.value]);
  }
  async function* bytes(): AsyncGenerator<Buffer> {
    yield head;
    yield* { [Symbol.asyncIterator]: () => iterator };
  }
  return { head, bytes: bytes() };
}

/** Logs and dumps start with ASCII, so a zero byte gives away UTF-16 even without a byte-order mark. */
function encodingOf([first, second]: Buffer): string {
  if ((first === 0xff && second === 0xfe) || second === 0) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || first === 0) return 'utf-16be';
  return 'utf-8';
}
