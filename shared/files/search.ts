/**
 * Finds many phrases in one pass that reads only a fraction of the bytes. Wherever a phrase of n bytes lies, it wholly
 * covers one of the eight-byte samples that start every n - 7 bytes. So only those samples are looked up, in a table
 * of the phrases' own.
 */

const SAMPLE = 8;
/** A shorter phrase would shorten the stride for all, so it gets a pass of its own. */
const SHORTEST_SAMPLED = 11;
const HASH_BITS = 15;

export interface Sought {
  phrase: string;
  /** Whether the phrase counts where it was found. By default, it does. */
  counts?(bytes: Buffer, start: number): boolean;
}

interface Candidate extends Pick<Sought, 'counts'> {
  phrase: Buffer;
  /** Where in the phrase the sample starts. */
  offset: number;
}

export const viewOf = (bytes: Buffer): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

function slotAt(view: DataView, at: number): number {
  return Math.imul(view.getInt32(at, true) + (view.getInt32(at + 4, true) << 1), 0x61c88647) >>> (32 - HASH_BITS);
}

/** Returns a search for where any of the phrases starts, in ascending order. No phrase may be empty. */
export function searchFor(sought: readonly Sought[]): (bytes: Buffer) => number[] {
  const all = sought.map(({ phrase, counts }) => ({ phrase: Buffer.from(phrase), counts }));
  const short = all.filter(({ phrase }) => phrase.length < SHORTEST_SAMPLED);
  const long = all.filter(({ phrase }) => phrase.length >= SHORTEST_SAMPLED);
  const stride = Math.min(...long.map(({ phrase }) => phrase.length - SAMPLE + 1));

  const occupied = new Uint8Array(2 ** HASH_BITS);
  const candidates = new Map<number, Candidate[]>();
  for (const { phrase, counts } of long) {
    for (let offset = 0; offset < stride; offset++) {
      const slot = slotAt(viewOf(phrase), offset);
      occupied[slot] = 1;
      candidates.set(slot, [...(candidates.get(slot) ?? []), { phrase, counts, offset }]);
    }
  }

  return (bytes) => {
    const found: number[] = [];
    const view = viewOf(bytes);
    for (const at of long.length > 0 ? likelySamples(view, stride, occupied) : []) {
      for (const { phrase, counts, offset } of candidates.get(slotAt(view, at)) ?? []) {
        const start = at - offset;
        if (holds(bytes, start, phrase) && counts?.(bytes, start) !== false) found.push(start);
      }
    }
    for (const { phrase, counts } of short) {
      for (let at = bytes.indexOf(phrase); at >= 0; at = bytes.indexOf(phrase, at + 1)) {
        if (counts?.(bytes, at) !== false) found.push(at);
      }
    }
    return found.sort((a, b) => a - b);
  };
}

function likelySamples(view: DataView, stride: number, occupied: Uint8Array): number[] {
  const samples: number[] = [];
  const last = view.byteLength - SAMPLE;
  for (let at = 0; at <= last; at += stride) {
    at = pastMisses(view, at, stride, occupied);
    if (occupied[slotAt(view, at)] !== 0) samples.push(at);
  }
  return samples;
}

/** Nearly every sample misses, and ruling out four in one step is a quarter faster. */
function pastMisses(view: DataView, from: number, stride: number, occupied: Uint8Array): number {
  const last = view.byteLength - SAMPLE - 4 * stride;
  let at = from;
  while (
    at <= last &&
    occupied[slotAt(view, at)] === 0 &&
    occupied[slotAt(view, at + stride)] === 0 &&
    occupied[slotAt(view, at + 2 * stride)] === 0 &&
    occupied[slotAt(view, at + 3 * stride)] === 0
  ) {
    at += 4 * stride;
  }
  return at;
}

function holds(bytes: Buffer, start: number, phrase: Buffer): boolean {
  if (start < 0 || start + phrase.length > bytes.length) return false;
  for (let at = 0; at < phrase.length; at++) if (bytes[start + at] !== phrase[at]) return false;
  return true;
}
