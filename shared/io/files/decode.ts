/** Reads text as people save it: plain or gzipped, UTF-8 or the UTF-16 that PowerShell's `>` writes. */
import { closeSync, openSync, readSync } from 'node:fs';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { InputError } from '../../base/errors.ts';
import { GZIP_RATIO, MEGABYTE } from './limits.ts';
import { fileError } from './paths.ts';

export const STANDARD_INPUT = '-';

/** A file's bytes. A chunk is valid only until the next is asked for, which spares a large log all allocation. */
export type Chunks = AsyncIterable<Buffer>;

const CHUNK = MEGABYTE / 2;
const HALF_PAGE = 2048;
const BYTE_ORDER_MARK = Buffer.from('\ufeff');

export const displayName = (path: string): string => (path === STANDARD_INPUT ? 'standard input' : path);

/** The file's text as UTF-8, with no byte-order mark. */
export async function* utf8Chunks(path: string): Chunks {
  try {
    let { head, chunks } = await peek(path === STANDARD_INPUT ? process.stdin : fileChunks(path), 3);
    if (head[0] === 0x1f && head[1] === 0x8b) ({ head, chunks } = await peek(gunzipped(chunks), 3));

    const utf16 = utf16Of(head);
    if (utf16) {
      const decoder = new TextDecoder(utf16);
      for await (const chunk of chunks) yield Buffer.from(decoder.decode(chunk, { stream: true }));
      return;
    }
    let skip = head.equals(BYTE_ORDER_MARK) ? head.length : 0;
    for await (const chunk of chunks) {
      yield chunk.subarray(skip);
      skip = 0;
    }
  } catch (error) {
    throw fileError('read', displayName(path), error);
  }
}

export const readText = (path: string, mostMegabytes: number): Promise<string> =>
  textOf(utf8Chunks(path), displayName(path), mostMegabytes);

export async function textOf(chunks: Chunks, name: string, mostMegabytes: number): Promise<string> {
  const copies: Buffer[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > mostMegabytes * MEGABYTE) throw new InputError(`${name} is over the limit of ${mostMegabytes} MB`);
    copies.push(Buffer.from(chunk));
  }
  return Buffer.concat(copies).toString();
}

export interface Peeked {
  head: Buffer;
  /** All of them, from the start. The first holds the whole head. */
  chunks: Chunks;
  /** For whoever will not read them after all. */
  close(): Promise<unknown>;
}

export async function peek(source: Chunks, length: number): Promise<Peeked> {
  const iterator = source[Symbol.asyncIterator]();
  let first = Buffer.alloc(0);
  while (first.length < length) {
    const next = await iterator.next();
    if (next.done) break;
    first = Buffer.concat([first, next.value]);
  }
  const close = async (): Promise<unknown> => iterator.return?.();
  async function* chunks(): Chunks {
    try {
      yield first;
      yield* { [Symbol.asyncIterator]: () => iterator };
    } finally {
      await close();
    }
  }
  return { head: first.subarray(0, length), chunks: chunks(), close };
}

/** The rest of an open file that needs no decoding. */
export async function* chunksFrom(descriptor: number, start: number, path: string): Chunks {
  try {
    yield* chunksOf(descriptor, start);
  } catch (error) {
    throw fileError('read', path, error);
  }
}

async function* fileChunks(path: string): Chunks {
  const descriptor = openSync(path, 'r');
  try {
    yield* chunksOf(descriptor, null);
  } finally {
    closeSync(descriptor);
  }
}

/** Reads on this thread, which leaves each chunk in the processor's cache. A pipe has no position to start from. */
function* chunksOf(descriptor: number, start: number | null): Iterable<Buffer> {
  // A large buffer starts just past a page boundary, to which some AMD processors copy at a third of the speed.
  const buffer = Buffer.allocUnsafe(CHUNK + HALF_PAGE).subarray(HALF_PAGE);
  for (let position = start; ; ) {
    const size = readSync(descriptor, buffer, { position });
    if (size === 0) return;
    yield buffer.subarray(0, size);
    if (position !== null) position += size;
  }
}

async function* gunzipped(chunks: Chunks): Chunks {
  async function* copies(): Chunks {
    for await (const chunk of chunks) yield Buffer.from(chunk);
  }
  const gunzip = createGunzip({ chunkSize: CHUNK });
  let size = 0;
  // The pipeline hands its errors to whoever reads the last stream.
  for await (const chunk of pipeline(copies(), gunzip, () => {})) {
    size += chunk.length;
    if (size >= CHUNK && size > gunzip.bytesWritten * GZIP_RATIO) {
      throw new Error(
        `it unpacks to more than the limit of ${GZIP_RATIO} times its size; if that is right, gunzip it first`,
      );
    }
    yield chunk;
  }
}

/** Logs and dumps start with ASCII, so one zero byte gives away UTF-16 even without a byte-order mark. */
function utf16Of([first, second]: Buffer): string | undefined {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || (first === 0 && second !== 0)) return 'utf-16be';
  return undefined;
}
