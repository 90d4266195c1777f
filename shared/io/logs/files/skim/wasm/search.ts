/**
 * Finds many phrases in one pass over a line. Wherever a phrase of n bytes lies, it wholly covers one of the eight-byte
 * samples that start every n - 7 bytes. So only those samples are looked up, in a table of the phrases' own.
 */
import { Phrase } from './phrase';

const SAMPLE: usize = 8;
/** A shorter phrase would shorten the stride for all, so it gets a pass of its own. */
const SHORTEST_SAMPLED: usize = 11;
export const LONGEST_STRIDE: usize = 64;
const HASH_BITS = 15;

/** A phrase, and where in it a sample starts. Those whose samples share a slot form a list. */
class Candidate {
  constructor(
    readonly phrase: Phrase,
    readonly offset: usize,
    readonly next: Candidate | null,
  ) {}
}

/** A byte a slot, to stay in the processor's first cache. */
const occupied = memory.data(1 << HASH_BITS);
const candidates = new StaticArray<Candidate | null>(1 << HASH_BITS);
const short: Phrase[] = [];
let stride = LONGEST_STRIDE;

/** The multiplier is 2^64 over the golden ratio. */
function slotAt(at: usize): i32 {
  return i32((load<u64>(at) * 0x9e3779b97f4a7c15) >> (64 - HASH_BITS));
}

function isLikely(at: usize): u32 {
  return load<u8>(slotAt(at), occupied);
}

export function seekAll(phrases: Phrase[]): void {
  for (let index = 0; index < phrases.length; index++) {
    const length = phrases[index].text.length;
    if (length >= SHORTEST_SAMPLED) stride = min(stride, length - SAMPLE + 1);
  }
  for (let index = 0; index < phrases.length; index++) {
    const phrase = phrases[index];
    if (phrase.text.length < SHORTEST_SAMPLED) short.push(phrase);
    else for (let offset: usize = 0; offset < stride; offset++) enter(phrase, offset);
  }
}

function enter(phrase: Phrase, offset: usize): void {
  const slot = slotAt(phrase.text.start + offset);
  store<u8>(occupied + slot, 1);
  candidates[slot] = new Candidate(phrase, offset, candidates[slot]);
}

export function holdsPhrase(start: usize, end: usize): bool {
  return holdsLong(start, end) || holdsShort(start, end);
}

function holdsLong(start: usize, end: usize): bool {
  const step = stride;
  for (let at = start + step - 1; at + SAMPLE <= end; at += 4 * step) {
    // Nearly every sample misses, so four are ruled out at once.
    if (!(isLikely(at) | isLikely(at + step) | isLikely(at + 2 * step) | isLikely(at + 3 * step))) continue;
    for (let sample = at; sample < at + 4 * step && sample + SAMPLE <= end; sample += step) {
      if (isLikely(sample) && liesInPhrase(sample, end)) return true;
    }
  }
  return false;
}

function liesInPhrase(sample: usize, end: usize): bool {
  let candidate = candidates[slotAt(sample)];
  while (candidate) {
    const start = sample - candidate.offset;
    if (candidate.phrase.text.isAt(start) && candidate.phrase.countsAt(start, end)) return true;
    candidate = candidate.next;
  }
  return false;
}

function holdsShort(start: usize, end: usize): bool {
  for (let index = 0; index < short.length; index++) {
    const phrase = short[index];
    for (let at = phrase.text.find(start, end); at < end; at = phrase.text.find(at + 1, end)) {
      if (phrase.countsAt(at, end)) return true;
    }
  }
  return false;
}
