/** What runs on the second thread: it skims a file until it ends, or a read holds no whole line. */
import { readSync } from 'node:fs';
import { parentPort } from 'node:worker_threads';
import { MEGABYTE } from '../../../files/limits.ts';
import { LF } from '../../../files/lines.ts';
import { skimmerFor } from './skim.ts';
import type { Assignment, Batch } from './thread.ts';

/** Each block costs a message, and the parsing of its first and last line. */
const BLOCK = 2 * MEGABYTE;
/** It waits for the first thread at this many characters, so that memory does not grow with the file. */
const LARGEST_BACKLOG = 4 * MEGABYTE;

parentPort?.once('message', ({ descriptor, interest, backlog }: Assignment) => {
  const skimmer = skimmerFor(interest);
  const room = skimmer.room(BLOCK);
  function linesAt(position: number): Buffer {
    const read = room.subarray(0, readSync(descriptor, room, { position }));
    return read.subarray(0, read.lastIndexOf(LF) + 1);
  }

  for (let end = 0, block = linesAt(end); block.length > 0; block = linesAt(end)) {
    end += block.length;
    const texts = skimmer.skim(block);
    send({ texts, characters: texts.reduce((sum, { length }) => sum + length, 0), end }, backlog);
  }
});

function send(batch: Batch, backlog: Int32Array): void {
  for (let size = Atomics.load(backlog, 0); size > LARGEST_BACKLOG; size = Atomics.load(backlog, 0)) {
    Atomics.wait(backlog, 0, size);
  }
  Atomics.add(backlog, 0, batch.characters);
  parentPort?.postMessage(batch);
}
