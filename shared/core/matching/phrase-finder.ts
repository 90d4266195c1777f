import { memoize } from '../../base/memoize.ts';

/** Returns a search, in one pass over a text, for the items whose phrase it contains. They keep their order. */
export function phraseFinder<Item extends { phrase: string }>(
  items: readonly Item[],
): (text: string) => readonly Item[] {
  // A phrase comes before those that it starts with, so the longest at each place is found, and implies the others.
  const phrases = items
    .flatMap(({ phrase }) => phrase || [])
    .sort()
    .reverse();
  const anyPhrase = RegExp(phrases.map(escaped).join('|') || '(?!)', 'g');
  // A log's errors are of a few kinds, so the same phrases keep turning up together.
  const itemsFor = memoize((hits) => items.filter(({ phrase }) => hits.includes(phrase)));

  return (text) => {
    let hits = '';
    for (let hit = anyPhrase.exec(text); hit; hit = anyPhrase.exec(text)) {
      if (!hits.includes(hit[0])) hits += `${hit[0]}\n`;
      anyPhrase.lastIndex = hit.index + 1;
    }
    return itemsFor(hits);
  };
}

const escaped = (phrase: string): string => phrase.replace(/[^\w ]/g, '\\$&');
