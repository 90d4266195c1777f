/** Scans one window of the controller's log in CloudWatch, within an audit's pages and time. */
import { latest } from '../../../base/time.ts';
import type { LogLocation } from '../../../core/model/log-cursor.ts';
import { queriesAroundFlood } from './flood.ts';
import { onAnyNode, queriesFor } from './location.ts';
import { type LogEvent, type Query, type ScanResult, selects } from './log-group.ts';
import type { SamplingContext } from './shipped-line.ts';

const PAGE_SIZE = 1000;
const PAGES_ON_OTHER_NODES = 3;
/** One event in this many is kept, to tell what a flood consists of. */
const SAMPLE_EVERY = 7;

export interface Window {
  location: LogLocation;
  from: number;
  /** Where the last audit stopped, if there was one. */
  readTo?: number;
  /** The stream that the controller last wrote to. */
  stream: string;
  visit(event: LogEvent): void;
}

export type Outcome = Pick<ScanResult, 'ending' | 'oldest'>;

/** The outcome is that of the main scan. What is found around a flood is evidence, but cannot show that an error has stopped. */
export async function scanWindow(
  { location, from, readTo, stream, visit }: Window,
  sampling: SamplingContext,
): Promise<Outcome> {
  const { identity, listener, settings, now } = sampling;
  const selection = { identity, since: from, phrases: listener.phrases };
  const sample: string[] = [];
  let count = 0;

  function take(event: LogEvent): boolean {
    if (count++ % SAMPLE_EVERY === 0) sample.push(event.message);
    visit(event);
    return false;
  }

  /** Pages that a query does not use go to the next, so the busy stream is last. The worst ending counts. */
  async function scanAll(queries: Query[], to: number, budget: number): Promise<Outcome> {
    const isBusy = (query: Query): number => Number(selects(query, stream));
    // Half of the time is kept for the scans that follow.
    const groups = sampling.groups.share(1 / 2);
    let outcome: Outcome = { ending: 'whole' };
    let left = budget;
    for (const [index, query] of queries.toSorted((a, b) => isBusy(a) - isBusy(b)).entries()) {
      const share = 1 / (queries.length - index);
      const pages = Math.max(1, Math.ceil(left * share));
      const result = await groups.share(share).scan(query, { from, to, pages, pageSize: PAGE_SIZE, visit: take });
      left -= result.pages;
      if (result.ending === 'whole') continue;
      const ending = typeof outcome.ending === 'object' ? outcome.ending : result.ending;
      outcome = { ending, oldest: latest([outcome.oldest, result.oldest ?? to]) };
    }
    return outcome;
  }

  const outcome = await scanAll(queriesFor(location, selection), now, settings.maxPages);
  const { ending, oldest = now } = outcome;

  if (ending === 'out-of-budget' && oldest >= (readTo ?? from))
    await scanAll(queriesAroundFlood(sample, location, selection), oldest, settings.maxPages / 2);

  // Pods that ran on other nodes between two audits can be found only by a slow scan of every stream's envelopes.
  const layout = onAnyNode(location.layout);
  if (ending === 'whole' && layout && (readTo === undefined || (identity?.changedAt ?? 0) > readTo))
    await scanAll(queriesFor({ ...location, layout }, selection), now, PAGES_ON_OTHER_NODES);
  return outcome;
}
