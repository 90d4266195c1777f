/**
 * Has a second thread skim most of a large file, while this one parses what is kept. It is only a help: wherever it
 * stops, and for whatever reason, this thread reads on from there.
 */
import { on } from 'node:events';
import { closeSync, existsSync, openSync, readSync, statSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import type { Worker } from 'node:worker_threads';
import { type Chunks, chunksFrom, displayName, STANDARD_INPUT } from '../../files/decode.ts';
import { MEGABYTE } from '../../files/limits.ts';
import { lineBlocks } from '../../files/lines.ts';
import type { Interest, Skimmer } from './skim.ts';

const LF = 0x0a;
/** What this thread gets through while the other starts. */
const HEAD_START = 16 * MEGABYTE;
/** In less, the second thread would not earn its start. */
const SMALLEST_SHARED = 64 * MEGABYTE;
/** The build writes it. Run from source, karpwatch has one thread. */
const SCRIPT = join(import.meta.dirname, 'second-thread.js');

export interface Assignment {
  descriptor: number;
  start: number;
  interest: Interest;
  /** One number: how many characters have been sent and not yet taken. */
  backlog: Int32Array;
}

export interface Batch {
  texts: string[];
  characters: number;
  /** How far into the file it reaches. */
  end: number;
}

/** The text of a file that is worth parsing. `chunks` are the file's, decoded, and begin with `head`. */
export async function* skimmedText(
  file: string,
  { head, chunks }: { head: Buffer; chunks: Chunks },
  skimmer: Skimmer,
): AsyncIterable<string[]> {
  async function* skimmed(part: Chunks): AsyncIterable<string[]> {
    for await (const block of lineBlocks(part, displayName(file))) yield skimmer.skim(block);
  }
  if (!skimmer.interest || !isWorthSharing(file)) return yield* skimmed(chunks);

  const descriptor = openSync(file, 'r');
  let thread: Thread | undefined;
  try {
    let position = handoverIn(descriptor, head);
    if (position === undefined) return yield* skimmed(chunks);
    thread = await startThread(descriptor, position, skimmer.interest);
    yield* skimmed(firstBytes(chunks, position));
    for await (const { texts, end } of thread?.batches ?? []) {
      yield texts;
      position = end;
    }
    yield* skimmed(chunksFrom(descriptor, position, file));
  } finally {
    await thread?.worker.terminate();
    closeSync(descriptor);
  }
}

const isWorthSharing = (file: string): boolean =>
  file !== STANDARD_INPUT && statSync(file).size >= SMALLEST_SHARED && availableParallelism() > 1 && existsSync(SCRIPT);

/** The start of a line at which the second thread can begin. There is none in a file that has to be decoded. */
function handoverIn(descriptor: number, head: Buffer): number | undefined {
  function bytesAt(position: number, length: number): Buffer {
    const bytes = Buffer.allocUnsafe(length);
    return bytes.subarray(0, readSync(descriptor, bytes, { position }));
  }
  if (!bytesAt(0, head.length).equals(head)) return undefined;
  const newline = bytesAt(HEAD_START, MEGABYTE / 16).indexOf(LF);
  return newline < 0 ? undefined : HEAD_START + newline + 1;
}

async function* firstBytes(chunks: Chunks, length: number): Chunks {
  let left = length;
  for await (const chunk of chunks) {
    yield chunk.subarray(0, left);
    left -= chunk.length;
    if (left <= 0) return;
  }
}

interface Thread {
  worker: Worker;
  batches: AsyncIterable<Batch>;
}

/** Undefined if the system will not give one. */
async function startThread(descriptor: number, start: number, interest: Interest): Promise<Thread | undefined> {
  const { Worker } = await import('node:worker_threads');
  const backlog = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
  try {
    const worker = new Worker(SCRIPT, { workerData: { descriptor, start, interest, backlog } satisfies Assignment });
    return { worker, batches: batchesIn(on(worker, 'message', { close: ['exit'] }), backlog) };
  } catch {
    return undefined;
  }
}

async function* batchesIn(messages: AsyncIterable<Batch[]>, backlog: Int32Array): AsyncIterable<Batch> {
  try {
    for await (const batches of messages) {
      for (const batch of batches) {
        Atomics.sub(backlog, 0, batch.characters);
        Atomics.notify(backlog, 0);
        yield batch;
      }
    }
  } catch {
    // If the file is at fault, this thread will meet the same error, and report it.
  }
}
