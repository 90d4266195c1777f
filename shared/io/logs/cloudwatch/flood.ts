/** Finds the words of the errors that used up a scan's pages, so that the server can be asked for everything else. */
import { unique } from '../../../base/collections.ts';
import type { LogLocation } from '../../../core/model/log-cursor.ts';
import { queriesExcluding, queriesFor, type Selection } from './location.ts';
import type { Query } from './log-group.ts';

/** A line belongs to a flood if this share of the sample has its words. */
const MIN_SHARE = 0.05;
const MAX_FLOODS = 5;
/** Plain words read the same in every encoding and envelope, and contain no name or id. */
const WORDS = /[A-Za-z]{1,16}(?: [A-Za-z]{1,16}){1,7}/g;
/** controller-runtime logs every kind of error under this message. */
const ANY_ERROR = 'Reconciler error';

/** The selection, without the lines that fill a sample of its events. Empty if no kind of line stands out. */
export function queriesAroundFlood(sample: string[], location: LogLocation, selection: Selection): Query[] {
  const unwanted = commonWords(sample);
  if (unwanted.length === 0) return [];
  // This layout selects by no phrase, and the empty one is in every line.
  if (location.layout.by === 'mention') return queriesExcluding(unwanted, location, { ...selection, phrases: [''] });

  const flood = sample.filter((message) => unwanted.some((words) => message.includes(words)));
  const flooded = selection.phrases.filter((phrase) => flood.some((message) => message.includes(phrase)));
  return [
    ...queriesFor(location, { ...selection, phrases: selection.phrases.filter((phrase) => !flooded.includes(phrase)) }),
    ...queriesExcluding(unwanted, location, { ...selection, phrases: flooded }),
  ];
}

/** For each flood, the longest run of words that its lines share: the least likely to be in another error too. */
function commonWords(sample: string[]): string[] {
  const found: string[] = [];
  let rest = sample.map((message) => unique(message.match(WORDS) ?? []).filter((words) => words !== ANY_ERROR));
  while (found.length < MAX_FLOODS) {
    const counts = new Map<string, number>();
    for (const words of rest.flat()) counts.set(words, (counts.get(words) ?? 0) + 1);
    const common = [...counts].filter(([, count]) => count > 1 && count >= sample.length * MIN_SHARE);
    const [longest] = common.map(([words]) => words).sort((a, b) => b.length - a.length);
    if (!longest) break;
    found.push(longest);
    rest = rest.filter((line) => !line.includes(longest));
  }
  return found;
}
