/** The loop of ../skim.ts that visits every line. This folder is AssemblyScript, compiled to WebAssembly. */
import { byteAt, LF, Needle } from './bytes';
import { isAfter, NOWHERE, TIME_LENGTH, timeOfLine } from './glance';
import { endRun, keepLine } from './host';
import { nextMark } from './marks';
import { Phrase } from './phrase';
import { holdsPhrase, LONGEST_STRIDE, seekAll } from './search';

/** A longer line may be many records that a paste ran together. */
const LONGEST_ROUTINE: usize = 4096;
/** Room for a last newline, and for the reads that overshoot it. */
const MARGIN: usize = 4 * LONGEST_STRIDE;

const phrases: Phrase[] = [];
let limit = NOWHERE;

export function allocate(length: usize): usize {
  return heap.alloc(length + MARGIN);
}

export function addPhrase(start: usize, length: usize): void {
  phrases.push(new Phrase(new Needle(start, length)));
}

/** Qualifies the phrase that was added last. */
export function unlessNaming(start: usize, length: usize): void {
  phrases[phrases.length - 1].unlessNaming.push(new Needle(start, length));
}

/** No run crosses the time that is written here. */
export function limitTo(time: usize): void {
  limit = time;
}

export function prepare(): void {
  seekAll(phrases);
}

export function skim(block: usize, blockEnd: usize): void {
  store<u8>(blockEnd, LF);
  let runStart = block;
  let previousStart = block;
  let previousTime = NOWHERE;
  let previousIsLate: bool = false;

  for (let start = block; start < blockEnd; ) {
    const firstMark = nextMark(start);
    let newline = firstMark;
    while (byteAt(newline) !== LF) newline = nextMark(newline + 1);
    const end = min(newline + 1, blockEnd);

    const time = timeOfLine(start, end);
    const isLate = time !== NOWHERE && limit !== NOWHERE && isAfter(time, limit);
    const continues =
      time !== NOWHERE && previousTime !== NOWHERE && isLate === previousIsLate && !isAfter(previousTime, time);
    if (!continues) {
      if (previousStart > runStart) endRun(runStart, previousStart, start);
      runStart = start;
    }
    const isRoutine =
      continues && firstMark === newline && end - start <= LONGEST_ROUTINE && !holdsPhrase(time + TIME_LENGTH, end);
    if (!isRoutine) keepLine(start, end);

    previousStart = start;
    previousTime = time;
    previousIsLate = isLate;
    start = end;
  }
  if (previousStart > runStart) endRun(runStart, previousStart, blockEnd);
}
