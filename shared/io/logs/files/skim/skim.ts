/**
 * Leaves out routine lines without decoding them, which is nearly all of a large log.
 *
 * A run is a series of whole JSON or console records, bare or stamped by kubectl or the runtime, whose times do not fall
 * or cross `until`. Its routine lines matter only as the run's first, its last two, or its last with a commit. Those
 * give the log's span and its newest commit, and keep any other kind of line beside the record that it follows.
 */

import { iso } from '../../../../base/time.ts';
import { LF } from '../../../files/lines.ts';
import { loadSkimmer } from './module.ts';

const COMMIT = Buffer.from('"commit"');
const LAST_INSTANT = Date.parse('9999-12-31T23:59:59.999Z');

/** What a reader is after. */
export interface Interest {
  routinePhrases: readonly string[];
  until: number;
}

export interface Skimmer {
  /** Turns a block of whole lines into the text that is worth parsing. */
  skim(block: Buffer): string[];
  /** Somewhere to read a block to, from which it need not be copied. Skimming overwrites what follows the block. */
  room(length: number): Buffer;
  /** As plain data, from which another thread can make the same skimmer. Absent if nothing can be left out. */
  interest?: Interest;
}

const KEEPING_ALL: Skimmer = { skim: (block) => [block.toString()], room: Buffer.allocUnsafe };

export function skimmerFor({ routinePhrases, until }: Interest): Skimmer {
  let memory = Buffer.alloc(0);
  let space = memory;
  let kept: { start: number; end: number }[] = [];

  function keepLine(start: number, end: number): void {
    kept.push({ start, end });
  }

  function endRun(start: number, lastLine: number, end: number): void {
    const run = memory.subarray(start, end);
    const commit = run.lastIndexOf(COMMIT);
    if (commit >= 0 && start + commit < lastLine) {
      keepLine(start + run.lastIndexOf(LF, commit) + 1, start + run.indexOf(LF, commit) + 1);
    }
    keepLine(start + run.lastIndexOf(LF, lastLine - start - 2) + 1, lastLine);
    keepLine(lastLine, end);
  }

  const sought = routinePhrases.map(literalPartOf);
  const loaded = loadSkimmer({ keepLine, endRun });
  if (!loaded || sought.includes('')) return KEEPING_ALL;
  const wasm = loaded;

  function place(text: string): [start: number, length: number] {
    const start = wasm.allocate(Buffer.byteLength(text));
    return [start, Buffer.from(wasm.memory.buffer).write(text, start)];
  }

  function room(length: number): Buffer {
    if (length > space.length) {
      // Nothing is ever freed, so it grows by doubling.
      const start = wasm.allocate(2 * length);
      memory = Buffer.from(wasm.memory.buffer);
      space = memory.subarray(start, start + 2 * length);
    }
    return space.subarray(0, length);
  }

  function skim(block: Buffer): string[] {
    if (block.buffer !== memory.buffer) room(block.length).set(block);
    kept = [];
    wasm.skim(space.byteOffset, space.byteOffset + block.length);
    return kept
      .sort((a, b) => a.start - b.start)
      .filter(({ start }, index) => start !== kept[index - 1]?.start)
      .map(({ start, end }) => memory.toString('utf8', start, end));
  }

  for (const phrase of sought) {
    wasm.addPhrase(...place(phrase));
  }
  if (until < LAST_INSTANT) wasm.limitTo(place(iso(Math.max(0, until)))[0]);
  wasm.prepare();
  return { skim, room, interest: { routinePhrases: sought, until } };
}

/** A record's text joins two fields with a colon, and JSON may escape the other characters. */
const literalPartOf = (phrase: string): string =>
  phrase
    .split(/: ?|[^ -~]|[<>&"\\]/)
    .reduce((a, b) => (b.length > a.length ? b : a))
    .trim();
