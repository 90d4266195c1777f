/**
 * Finds which of many phrases a text holds, in one pass. Wherever a phrase of six bytes or more lies, it wholly covers
 * one of the four-byte samples that start at every third byte, so only those are looked up. It works on UTF-8, since
 * V8 reads bytes several times as fast as a string.
 */
import { groupBy } from '../text.ts';

const SAMPLE = 4;
const STRIDE = 3;
/** A shorter phrase gets a pass of its own. */
const SHORTEST_SAMPLED = SAMPLE + STRIDE - 1;
const HASH_BITS = 15;
const MOST_BYTES_A_CHARACTER = 3;

interface Ranked<Item> {
  rank: number;
  item: Item;
}

interface Phrase<Item> {
  text: string;
  bytes: Uint8Array;
  owners: Ranked<Item>[];
}

/** The phrases' own samples, and where in its phrase each starts. */
interface Table<Item> {
  occupied: Uint8Array;
  bySlot: Map<number, { phrase: Phrase<Item>; offset: number }[]>;
}

const encoder = new TextEncoder();

const slotAt = (view: DataView, at: number): number =>
  Math.imul(view.getInt32(at, true), 0x61c88647) >>> (32 - HASH_BITS);

/** Returns a search, in a text of at most `longestText`, for the items whose phrase it holds. They keep their order. */
export function phraseFinder<Item extends { phrase: string }>(
  items: readonly Item[],
  longestText: number,
): (text: string) => Item[] {
  const ranked = items.map((item, rank) => ({ rank, item }));
  const phrases = [...groupBy(ranked, ({ item }) => item.phrase)].map(([text, owners]) => ({
    text,
    bytes: encoder.encode(text),
    owners,
  }));
  const short = phrases.filter(({ bytes }) => bytes.length < SHORTEST_SAMPLED);
  const table = tableOf(phrases.filter(({ bytes }) => bytes.length >= SHORTEST_SAMPLED));
  const bytes = new Uint8Array(longestText * MOST_BYTES_A_CHARACTER);
  const view = new DataView(bytes.buffer);

  return (text) => {
    const found = ownersIn(bytes, view, encoder.encodeInto(text, bytes).written, table);
    for (const phrase of short) if (text.includes(phrase.text)) addInOrder(found, phrase.owners);
    return found.map(({ item }) => item);
  };
}

function tableOf<Item>(phrases: Phrase<Item>[]): Table<Item> {
  const table: Table<Item> = { occupied: new Uint8Array(2 ** HASH_BITS), bySlot: new Map() };
  for (const phrase of phrases) {
    const view = new DataView(phrase.bytes.buffer);
    for (let offset = 0; offset < STRIDE; offset++) {
      const slot = slotAt(view, offset);
      table.occupied[slot] = 1;
      table.bySlot.set(slot, [...(table.bySlot.get(slot) ?? []), { phrase, offset }]);
    }
  }
  return table;
}

function ownersIn<Item>(text: Uint8Array, view: DataView, length: number, table: Table<Item>): Ranked<Item>[] {
  const { occupied, bySlot } = table;
  const found: Ranked<Item>[] = [];
  for (let at = 0; at <= length - SAMPLE; at += STRIDE) {
    const slot = slotAt(view, at);
    if (occupied[slot] === 0) continue;
    for (const { phrase, offset } of bySlot.get(slot) ?? []) {
      if (holds(text, length, at - offset, phrase.bytes)) addInOrder(found, phrase.owners);
    }
  }
  return found;
}

/** Compares from the end, since the start is likely to be alike. */
function holds(text: Uint8Array, length: number, start: number, phrase: Uint8Array): boolean {
  if (start < 0 || start + phrase.length > length) return false;
  for (let at = phrase.length - 1; at >= 0; at--) if (text[start + at] !== phrase[at]) return false;
  return true;
}

function addInOrder<Item>(found: Ranked<Item>[], owners: Ranked<Item>[]): void {
  for (const owner of owners) {
    const next = found.findIndex(({ rank }) => rank >= owner.rank);
    if (next < 0) found.push(owner);
    else if (found[next] !== owner) found.splice(next, 0, owner);
  }
}
