/**
 * Finds many phrases in one pass that reads only a fraction of the bytes. Wherever a phrase of n bytes lies, it wholly
 * covers one of the four-byte words that start every n - 3 bytes. So only those words are looked up, in a table of
 * the phrases' own.
 */

const WORD = 4;
/** A shorter phrase would shorten the stride for all, so it gets a pass of its own. */
const SHORTEST_SAMPLED = 9;
const HASH_BITS = 14;

interface Candidate {
  phrase: Buffer;
  /** Where in the phrase the word starts. */
  offset: number;
}

const slotOf = (word: number): number => Math.imul(word, 0x9e3779b1) >>> (32 - HASH_BITS);

export const viewOf = (bytes: Buffer): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

/** Returns a search for where any of the phrases starts, in ascending order. No phrase may be empty. */
export function searchFor(texts: readonly string[]): (bytes: Buffer) => number[] {
  const phrases = texts.map((text) => Buffer.from(text));
  const short = phrases.filter(({ length }) => length < SHORTEST_SAMPLED);
  const long = phrases.filter(({ length }) => length >= SHORTEST_SAMPLED);
  const stride = Math.min(...long.map(({ length }) => length - WORD + 1));

  const occupied = new Uint8Array(2 ** HASH_BITS);
  const candidates: Candidate[][] = Array(2 ** HASH_BITS).fill([]);
  for (const phrase of long) {
    for (let offset = 0; offset < stride; offset++) {
      const slot = slotOf(phrase.readInt32LE(offset));
      occupied[slot] = 1;
      candidates[slot] = [...(candidates[slot] ?? []), { phrase, offset }];
    }
  }

  return (bytes) => {
    const found: number[] = [];
    if (long.length > 0) {
      const view = viewOf(bytes);
      const end = bytes.length - WORD;
      const next = (from: number): number => nextOccupied(view, from, end, stride, occupied);
      for (let at = next(0); at <= end; at = next(at + stride)) {
        for (const { phrase, offset } of candidates[slotOf(view.getInt32(at, true))] ?? []) {
          if (holds(bytes, at - offset, phrase)) found.push(at - offset);
        }
      }
    }
    for (const phrase of short) {
      for (let at = bytes.indexOf(phrase); at >= 0; at = bytes.indexOf(phrase, at + 1)) found.push(at);
    }
    return found.sort((a, b) => a - b);
  };
}

function nextOccupied(view: DataView, from: number, end: number, stride: number, occupied: Uint8Array): number {
  let at = from;
  while (at <= end && occupied[slotOf(view.getInt32(at, true))] === 0) at += stride;
  return at;
}

function holds(bytes: Buffer, start: number, phrase: Buffer): boolean {
  if (start < 0 || start + phrase.length > bytes.length) return false;
  for (let at = phrase.length - 1; at >= 0; at--) if (bytes[start + at] !== phrase[at]) return false;
  return true;
}
