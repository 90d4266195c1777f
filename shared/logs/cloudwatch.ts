/** Samples the controller's log from its place in CloudWatch Logs, and says how far its silence can be trusted. */
import type { LogCoverage, LogRecord, LogWindow } from '../snapshot/log.ts';
import { read, unread } from '../snapshot/read.ts';
import { plural } from '../text.ts';
import { latest, readableTime } from '../time.ts';
import { recordsIn } from './assemble.ts';
import { containersSince } from './attribution.ts';
import { type CloudWatchCursor, LONGEST_SILENCE, OVERLAP, scanStart } from './cursor.ts';
import { Ledger } from './ledger.ts';
import { consoleLink, DEADLINE, type LogEvent, type Query, type ScanResult } from './log-group.ts';
import { isPiece, recordsAround } from './pieces.ts';
import { anyOf, nodeStreams, type Place, queriesFor } from './place.ts';
import { controllerLine, newestLine, type Sampling, type ShippedLine } from './shipped-line.ts';

/** This word is in every routine line of the controller, in each encoding and envelope. */
export const ROUTINE_LINE = 'commit';
const PAGE_SIZE = 1000;

/** A place that has just been found has been heard from, but not yet read. */
export type Start = Pick<CloudWatchCursor, 'place' | 'heard' | 'countedTo'> & Partial<CloudWatchCursor>;

export async function sampleCloudWatch(
  start: Start,
  sampling: Sampling,
): Promise<{ coverage: LogCoverage; cursor?: CloudWatchCursor }> {
  const { place } = start;
  const { cluster, listener, now } = sampling;
  const from = scanStart(start.readTo, now);
  const ledger = new Ledger(start);
  const pieces: ShippedLine[] = [];
  let { heard } = start;
  let answered = false;

  const isWanted = ({ message }: LogEvent): boolean => listener.phrases.some((phrase) => message.includes(phrase));
  const handOver = ({ text, level, fields, commit }: LogRecord, event: LogEvent): boolean =>
    listener.add({
      text,
      level,
      fields,
      commit,
      time: event.timestamp,
      link: consoleLink(cluster, place.group, event),
    });
  function hear({ timestamp: at, stream }: LogEvent): void {
    if (at > heard.at) heard = { at, stream };
  }
  function take(event: LogEvent): boolean {
    answered = true;
    const line = isWanted(event) ? controllerLine(event, place, sampling) : undefined;
    if (!line || ledger.has(line)) return false;
    hear(line);
    if (isPiece(line)) pieces.push(line);
    else if (ledger.add(line)) handOver(line.parsed, line);
    return false;
  }

  const { needed, extra } = plan(start, listener.phrases, sampling);
  const result = await scanAll(needed, { from, visit: take }, sampling);
  const failure = typeof result.ending === 'object' ? result.ending : undefined;
  if (failure && !answered) return { coverage: failure };

  // A filtered scan is as empty for a dead shipper as for a healthy controller, so look for any line of its at all.
  const { line: pulse } = await newestLine(place, plan(start, [ROUTINE_LINE], sampling).needed, from, sampling);
  if (pulse) {
    hear(pulse);
    // Its commit gives the running version. If a rule knows its text, the main scan has counted it.
    listener.add({ commit: pulse.parsed.commit, time: pulse.timestamp, text: '' });
  }

  for (const query of result.ending === 'whole' ? extra : [])
    await sampling.groups.scan(query, { from, to: now, pages: 3, pageSize: PAGE_SIZE, visit: take });

  for await (const run of recordsAround(pieces, place, sampling)) {
    const [first] = run;
    const counted = run.some((line) => ledger.has(line));
    for (const line of run.filter(isWanted)) ledger.add(line);
    if (first && !counted) for (const record of recordsIn(run.map(({ message }) => message))) handOver(record, first);
  }

  const skipped = skippedBy(result, from, start, sampling);
  const wholeSince = start.wholeSince ?? from;
  const trustedFrom = skipped?.to ?? wholeSince;
  const cursor: CloudWatchCursor = {
    place,
    heard,
    // After an error the next audit tries the same window again. After a storm it must move on, or never catch up.
    ...ledger.progress(failure ? (start.readTo ?? from) : now),
    wholeSince: failure ? wholeSince : trustedFrom,
  };

  if (await hasGoneSilent(cursor, sampling)) {
    const detail = `The log group ${place.group} holds no line from Karpenter's controller since ${readableTime(heard.at)}.`;
    return { coverage: unread('silent', detail), cursor };
  }
  const trusted = { from: trustedFrom, to: heard.at };
  return {
    coverage: read({ source: `CloudWatch ${place.group}`, from, to: now, trusted, skipped, incremental: true }),
    cursor,
  };
}

/**
 * Streams that start with the node's name take a query for each node, unless their whole names are known. Pods that
 * came and went unseen, on other nodes, can be found only by a slow scan of every stream's envelopes.
 */
function plan(
  { place, readTo, heard }: Start,
  phrases: readonly string[],
  { identity, now }: Sampling,
): { needed: Query[]; extra: Query[] } {
  const since = scanStart(readTo, now);
  const own = queriesFor(place, { identity, since, phrases });
  if (place.layout.by !== 'node') return { needed: own, extra: [] };

  const byEnvelope: Place = { ...place, layout: { by: 'envelope', shipper: 'fluent-bit' } };
  const anywhere = queriesFor(byEnvelope, { identity, since, phrases });
  if (!identity || !containersSince(identity, now).some(({ node }) => node))
    return { needed: [...own, ...anywhere], extra: [] };
  if (readTo === undefined || identity.changedAt > readTo) return { needed: own, extra: anywhere };

  const streams = nodeStreams(identity, since);
  // A name that the controller was heard under proves that the others are built the right way.
  if (!streams.includes(heard.stream)) return { needed: own, extra: [] };
  return { needed: anyOf(phrases).map((pattern) => ({ group: place.group, streams, pattern })), extra: [] };
}

type Outcome = Pick<ScanResult, 'ending' | 'oldest'>;

/** Shares the page budget out, so that a storm in one query cannot starve the next. The worst ending counts. */
async function scanAll(
  queries: Query[],
  { from, visit }: { from: number; visit(event: LogEvent): boolean },
  { groups, settings, now }: Sampling,
): Promise<Outcome> {
  let outcome: Outcome = { ending: 'whole' };
  let left = settings.maxPages;
  for (const [index, query] of queries.entries()) {
    const pages = Math.max(1, Math.ceil(left / (queries.length - index)));
    const result = await groups.scan(query, { from, to: now, pages, pageSize: PAGE_SIZE, visit });
    left -= result.pages;
    if (result.ending === 'whole') continue;
    const ending = typeof outcome.ending === 'object' ? outcome.ending : result.ending;
    outcome = { ending, oldest: latest([outcome.oldest, result.oldest ?? now]) };
  }
  return outcome;
}

function skippedBy(
  { ending, oldest }: Outcome,
  from: number,
  { readTo: unreadFrom = from }: Start,
  { settings, now }: Sampling,
): LogWindow['skipped'] {
  if (ending === 'whole')
    return unreadFrom < from ? { from: unreadFrom, to: from, why: 'no audit ran for too long' } : undefined;
  const why =
    typeof ending === 'object'
      ? ending.detail
      : `the budget of ${plural(settings.maxPages, 'page')} or ${DEADLINE / 1000} seconds ran out`;
  const to = oldest ?? now;
  // Stopping inside the overlap loses only late arrivals.
  return to < unreadFrom ? undefined : { from: unreadFrom, to, why };
}

/** An idle controller can log nothing for days. Once it has been heard, any line in the group vouches for the shipper. */
async function hasGoneSilent(
  { place, heard }: CloudWatchCursor,
  { groups, identity, now }: Sampling,
): Promise<boolean> {
  const startedAt = identity?.startedAt;
  if (startedAt !== undefined && heard.at < startedAt - OVERLAP && startedAt < now - OVERLAP) return true;
  if (now - heard.at < LONGEST_SILENCE) return false;
  const streams = await groups.latestStreams(place.group);
  return streams.ok && streams.value.every(({ lastEventAt = 0 }) => now - lastEventAt >= LONGEST_SILENCE);
}
