/** The second thread, as the first sees it. This loads before the rest of the program, so it imports little. */
import { on } from 'node:events';
import { existsSync, statSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { MEGABYTE } from '../../../files/limits.ts';
import { isAddressSpaceLimited } from './address-space.ts';
import type { Interest } from './skim.ts';

/** In less, a thread would not earn its start. */
const SMALLEST_SHARED = 64 * MEGABYTE;
/** The build writes it. Run from source, karpwatch has one thread. */
const SCRIPT = join(import.meta.dirname, 'second-thread.js');

export interface Assignment {
  descriptor: number;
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

interface Thread {
  /** Ends early, and quietly, if the thread fails. Can be called once. */
  skim(descriptor: number, interest: Interest): AsyncIterable<Batch>;
  stop(): Promise<unknown>;
}

let early: Thread | undefined;

/** Starts the thread that the first of these files to need one will get. */
export function startEarly(files: string[]): void {
  for (const file of files) early ??= threadFor(file);
}

/** Undefined if the file is not worth one, or the system will not give one. */
export function threadFor(file: string): Thread | undefined {
  try {
    if (statSync(file).size < SMALLEST_SHARED || !existsSync(SCRIPT)) return undefined;
    if (availableParallelism() < 2 || isAddressSpaceLimited()) return undefined;
    const thread = early ?? start();
    early = undefined;
    return thread;
  } catch {
    return undefined;
  }
}

function start(): Thread {
  const worker = new Worker(SCRIPT);
  const messages: AsyncIterable<Batch[]> = on(worker, 'message', { close: ['exit'] });

  async function* skim(descriptor: number, interest: Interest): AsyncIterable<Batch> {
    const backlog = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
    worker.postMessage({ descriptor, interest, backlog } satisfies Assignment);
    try {
      for await (const batches of messages) {
        for (const batch of batches) {
          Atomics.sub(backlog, 0, batch.characters);
          Atomics.notify(backlog, 0);
          yield batch;
        }
      }
    } catch {
      // If the file is at fault, the first thread will meet the same error, and report it.
    }
  }
  return { skim, stop: () => worker.terminate() };
}
