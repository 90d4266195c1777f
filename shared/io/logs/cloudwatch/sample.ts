/** Samples the controller's log from its place in CloudWatch Logs, and says how far its silence can be trusted. */

import { plural } from '../../../base/text.ts';
import { readableTime } from '../../../base/time.ts';
import type { LogCoverage, LogRecord, LogWindow } from '../../../core/model/log.ts';
import { type CloudWatchCursor, MAX_CATCH_UP, scanStart } from '../../../core/model/log-cursor.ts';
import { read, unread } from '../../../core/model/read.ts';
import { recordsIn } from '../parse/assemble.ts';
import { hasGoneSilent, shippedUntil } from './liveness.ts';
import { queriesFor, selectable } from './location.ts';
import { consoleLink, type LogEvent, type Query, selects } from './log-group.ts';
import { isPartialLine, recordsAround } from './partial-lines.ts';
import { SeenLines } from './seen-lines.ts';
import { controllerLine, newestLine, type Sampling, type ShippedLine } from './shipped-line.ts';
import { type Outcome, scanWindow } from './window-scan.ts';

/** This word is in every routine line of the controller, in each encoding and envelope. */
export const ROUTINE_LINE = 'commit';

/** A place that has just been found has been heard from, but not yet read. */
export type Start = Pick<CloudWatchCursor, 'place' | 'heard' | 'countedTo'> & Partial<CloudWatchCursor>;

export async function sampleCloudWatch(
  start: Start,
  sampling: Sampling,
): Promise<{ coverage: LogCoverage; cursor?: CloudWatchCursor }> {
  const { identity, listener, now } = sampling;
  const place = selectable(start.place, identity, now);
  const ledger = new SeenLines(start);

  // The shipper is asked about first, so that the scan covers all that it is known to have delivered.
  const pulse = await newestRoutineLine({ ...start, place }, sampling);
  const delivered = await shippedUntil(place, Math.max(start.heard.at, pulse?.timestamp ?? 0), sampling);
  const from = resumeFrom(start, delivered, now);

  const { newest, answered, ...outcome } = await handOverLines({ ...start, place }, from, ledger, sampling);
  const failure = typeof outcome.ending === 'object' ? outcome.ending : undefined;
  if (failure && !answered) return { coverage: failure };
  // Its commit gives the running version. If a rule knows its text, the scan has counted it.
  if (pulse) listener.add({ commit: pulse.parsed.commit, time: pulse.timestamp, text: '' });

  let { heard } = start;
  for (const line of [pulse, newest])
    if (line && line.timestamp > heard.at) heard = { at: line.timestamp, stream: line.stream };
  const shippedTo = Math.max(delivered, heard.at, start.shippedTo ?? 0);
  const skipped = skippedBy(outcome, from, start, sampling);
  const wholeSince = start.wholeSince ?? from;
  const trustedFrom = skipped?.to ?? wholeSince;
  const cursor: CloudWatchCursor = {
    place: start.place,
    heard,
    // After an error the next audit tries the same window again. After a storm it must move on, or never catch up.
    ...ledger.progress(failure ? (start.readTo ?? from) : now),
    shippedTo: failure ? start.shippedTo : shippedTo,
    wholeSince: failure ? wholeSince : trustedFrom,
  };

  if (await hasGoneSilent(cursor, sampling)) {
    const detail = `The log group ${place.group} holds no line from Karpenter's controller since ${readableTime(heard.at)}.`;
    return { coverage: unread('silent', detail), cursor };
  }
  const source = `CloudWatch ${place.group}${place.region ? ` in ${place.region}` : ''}`;
  const trusted = { from: trustedFrom, to: shippedTo };
  return { coverage: read({ source, from, to: now, trusted, skipped, incremental: true }), cursor };
}

/** The other replicas' streams are tried only if the one that was last written to has nothing. */
async function newestRoutineLine(
  { place, readTo, heard }: Start,
  sampling: Sampling,
): Promise<ShippedLine | undefined> {
  const from = scanStart(readTo, sampling.now);
  const queries = queriesFor(place, { identity: sampling.identity, since: from, phrases: [ROUTINE_LINE] });
  const hurried = { ...sampling, groups: sampling.groups.share(1 / 4) };
  const newestIn = async (some: Query[]): Promise<ShippedLine | undefined> =>
    (await newestLine(place, some, from, hurried)).line;
  return (
    (await newestIn(queries.filter((query) => selects(query, heard.stream)))) ??
    newestIn(queries.filter((query) => !selects(query, heard.stream)))
  );
}

/** A shipper that was down delivers its backlog with the original timestamps, far behind the cursor. */
function resumeFrom({ readTo, shippedTo }: Start, delivered: number, now: number): number {
  const from = scanStart(readTo, now);
  if (shippedTo === undefined || delivered <= shippedTo) return from;
  return Math.min(from, Math.max(shippedTo + 1, now - MAX_CATCH_UP));
}

/** Gives the listener each wanted line that no earlier audit counted. */
async function handOverLines(
  { place, readTo, heard }: Start,
  from: number,
  ledger: SeenLines,
  sampling: Sampling,
): Promise<Outcome & { newest?: LogEvent; answered: boolean }> {
  const { cluster, listener } = sampling;
  const pieces: ShippedLine[] = [];
  let newest: LogEvent | undefined;
  let answered = false;

  const isWanted = ({ message }: LogEvent): boolean => listener.phrases.some((phrase) => message.includes(phrase));
  const handOver = ({ text, level, fields, commit }: LogRecord, event: LogEvent): boolean =>
    listener.add({ text, level, fields, commit, time: event.timestamp, link: consoleLink(cluster, place, event) });
  function visit(event: LogEvent): void {
    answered = true;
    const line = isWanted(event) ? controllerLine(event, place, sampling) : undefined;
    if (!line || ledger.has(line)) return;
    if (line.timestamp > (newest?.timestamp ?? 0)) newest = line;
    if (isPartialLine(line)) pieces.push(line);
    else if (ledger.add(line)) handOver(line.parsed, line);
  }

  const outcome = await scanWindow({ place, from, readTo, stream: heard.stream, visit }, sampling);
  for await (const run of recordsAround(pieces, place, sampling)) {
    const [first] = run;
    const counted = run.some((line) => ledger.has(line));
    for (const line of run.filter(isWanted)) ledger.add(line);
    if (first && !counted) for (const record of recordsIn(run.map(({ message }) => message))) handOver(record, first);
  }
  return { ...outcome, newest, answered };
}

function skippedBy(
  { ending, oldest }: Outcome,
  from: number,
  { readTo: unreadFrom = from }: Start,
  { settings, now }: Sampling,
): LogWindow['skipped'] {
  if (ending === 'whole')
    return unreadFrom < from ? { from: unreadFrom, to: from, why: 'no audit ran for too long' } : undefined;
  const span = { from: unreadFrom, to: oldest ?? now };
  // Stopping inside the overlap loses only late arrivals.
  if (span.to < unreadFrom) return undefined;
  if (typeof ending === 'object') return { ...span, why: ending.detail };
  return { ...span, why: `the budget of ${plural(settings.maxPages, 'page')}, or the time, ran out`, overflow: true };
}
