/** Reads text as people save it: plain or gzipped, UTF-8 or the UTF-16 that PowerShell's `>` writes. */
import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { InputError } from '../../base/errors.ts';
import { MAX_GZIP_RATIO, MEGABYTE } from './limits.ts';
import { fileError } from './paths.ts';

export const STANDARD_INPUT = '-';

export const displayName = (path: string): string => (path === STANDARD_INPUT ? 'standard input' : path);

export async function* streamText(path: string): AsyncIterable<string> {
  try {
    const bytes = path === STANDARD_INPUT ? process.stdin : createReadStream(path, { highWaterMark: MEGABYTE / 4 });
    let { head, chunks } = await peek<Buffer>(bytes, 2);
    if (Buffer.concat(head).toString('hex', 0, 2) === '1f8b') ({ head, chunks } = await peek(gunzipped(chunks), 2));
    const decoder = new TextDecoder(encodingOf(Buffer.concat(head)));
    for await (const chunk of chunks) yield decoder.decode(chunk, { stream: true });
    yield decoder.decode();
  } catch (error) {
    throw fileError('read', displayName(path), error);
  }
}

export const readText = (path: string, maxMegabytes: number): Promise<string> =>
  textOf(streamText(path), displayName(path), maxMegabytes);

export async function textOf(chunks: AsyncIterable<string>, name: string, maxMegabytes: number): Promise<string> {
  let text = '';
  for await (const chunk of chunks) {
    text += chunk;
    if (text.length > maxMegabytes * MEGABYTE) throw new InputError(`${name} is over the limit of ${maxMegabytes} MB`);
  }
  return text;
}

/** Reads at least `length` ahead, since a pipe cannot be opened twice. `chunks` starts with those of `head`. */
export async function peek<Chunk extends Buffer | string>(
  source: AsyncIterable<Chunk>,
  length: number,
): Promise<{ head: Chunk[]; chunks: AsyncIterable<Chunk> }> {
  const rest = source[Symbol.asyncIterator]();
  const head: Chunk[] = [];
  for (let size = 0; size < length; ) {
    const next = await rest.next();
    if (next.done) break;
    head.push(next.value);
    size += next.value.length;
  }
  async function* chunks(): AsyncIterable<Chunk> {
    try {
      yield* head;
      yield* { [Symbol.asyncIterator]: () => rest };
    } finally {
      await rest.return?.();
    }
  }
  return { head, chunks: chunks() };
}

async function* gunzipped(chunks: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
  const gunzip = createGunzip({ chunkSize: MEGABYTE / 16 });
  let size = 0;
  // The pipeline passes its errors to the reader of its last stream.
  for await (const chunk of pipeline(chunks, gunzip, () => {})) {
    size += chunk.length;
    if (size > Math.max(MEGABYTE / 2, gunzip.bytesWritten * MAX_GZIP_RATIO)) {
      throw new Error(
        `it unpacks to more than the limit of ${MAX_GZIP_RATIO} times its size; if that is expected, gunzip it first`,
      );
    }
    yield chunk;
  }
}

/** Logs and dumps start with ASCII, so a zero byte means UTF-16 even without a byte-order mark. */
function encodingOf([first, second]: Buffer): string {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || (first === 0 && second !== 0)) return 'utf-16be';
  return 'utf-8';
}
