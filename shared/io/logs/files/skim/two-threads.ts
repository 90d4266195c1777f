/**
 * Has a second thread skim a large file, while this one parses what is kept. It is only a help: wherever it stops, and
 * for whatever reason, this thread reads on from there.
 */
import { closeSync, openSync, readSync } from 'node:fs';
import { type Chunks, chunksFrom, displayName, type Peeked, STANDARD_INPUT } from '../../../files/decode.ts';
import { lineBlocks } from '../../../files/lines.ts';
import type { Skimmer } from './skim.ts';
import { threadFor } from './thread.ts';

/** The text of a file that is worth parsing. */
export async function* skimmedText(file: string, content: Peeked, skimmer: Skimmer): AsyncIterable<string[]> {
  async function* skimmed(chunks: Chunks): AsyncIterable<string[]> {
    for await (const block of lineBlocks(chunks, displayName(file))) yield skimmer.skim(block);
  }
  const { interest } = skimmer;
  const thread = interest && file !== STANDARD_INPUT && threadFor(file);
  if (!thread) return yield* skimmed(content.chunks);

  let descriptor: number | undefined;
  try {
    descriptor = openSync(file, 'r');
    // A file that had to be decoded cannot be read from the middle.
    if (!startsWith(descriptor, content.head)) return yield* skimmed(content.chunks);
    let position = 0;
    for await (const { texts, end } of thread.skim(descriptor, interest)) {
      yield texts;
      position = end;
    }
    yield* skimmed(chunksFrom(descriptor, position, file));
  } finally {
    await thread.stop();
    await content.close();
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

function startsWith(descriptor: number, head: Buffer): boolean {
  const bytes = Buffer.alloc(head.length);
  readSync(descriptor, bytes, { position: 0 });
  return bytes.equals(head);
}
