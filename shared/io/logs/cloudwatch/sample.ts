/** Samples the controller's log in CloudWatch Logs, and reports the span that was read without a gap. */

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
import { controllerLine, newestLine, type SamplingContext, type ShippedLine } from './shipped-line.ts';
import { type Outcome, scanWindow } from './window-scan.ts';

/** This word is in every routine line of the controller, in each encoding and envelope. */
export const ROUTINE_LINE = 'commit';

/** A location that was just discovered has a last seen line, but no read position yet. */
export type Start = Pick<CloudWatchCursor, 'place' | 'heard' | 'countedTo'> & Partial<CloudWatchCursor>;

export async function sampleCloudWatch(
  start: Start,
  sampling: SamplingContext,
): Promise<{ coverage: LogCoverage; cursor?: CloudWatchCursor }> {
  const { identity, listener, now } = sampling;
  const location = selectable(start.place, identity, now);
  const seen = new SeenLines(start);

  // The shipper is checked first, so that the scan covers all that it is known to have delivered.
  const routineLine = await newestRoutineLine({ ...start, place: location }, sampling);
  const delivered = await shippedUntil(location, Math.max(start.heard.at, routineLine?.timestamp ?? 0), sampling);
  const from = resumeFrom(start, delivered, now);

  const { newest, answered, ...outcome } = await sendLines({ ...start, place: location }, from, seen, sampling);
  const failure = typeof outcome.ending === 'object' ? outcome.ending : undefined;
  if (failure && !answered) return { coverage: failure };
  // Its commit gives the running version. If a rule knows its text, the scan has counted it.
  if (routineLine) listener.add({ commit: routineLine.parsed.commit, time: routineLine.timestamp, text: '' });

  let lastSeen = start.heard;
  for (const line of [routineLine, newest])
    if (line && line.timestamp > lastSeen.at) lastSeen = { at: line.timestamp, stream: line.stream };
  const shippedTo = Math.max(delivered, lastSeen.at, start.shippedTo ?? 0);
  const skipped = skippedBy(outcome, from, start, sampling);
  const wholeSince = start.wholeSince ?? from;
  const trustedFrom = skipped?.to ?? wholeSince;
  const cursor: CloudWatchCursor = {
    place: start.place,
    heard: lastSeen,
    // After an error the next audit tries the same window again. After a flood it must move on, or never catch up.
    ...seen.progress(failure ? (start.readTo ?? from) : now),
    shippedTo: failure ? start.shippedTo : shippedTo,
    wholeSince: failure ? wholeSince : trustedFrom,
  };

  if (await hasGoneSilent(cursor, sampling)) {
    const detail = `The log group ${location.group} contains no line from Karpenter's controller since ${readableTime(lastSeen.at)}.`;
    return { coverage: unread('silent', detail), cursor };
  }
  const source = `CloudWatch ${location.group}${location.region ? ` in ${location.region}` : ''}`;
  const trusted = { from: trustedFrom, to: shippedTo };
  return { coverage: read({ source, from, to: now, trusted, skipped, incremental: true }), cursor };
}

/** The other replicas' streams are tried only if the one that was last written to has nothing. */
async function newestRoutineLine(
  { place: location, readTo, heard: lastSeen }: Start,
  sampling: SamplingContext,
): Promise<ShippedLine | undefined> {
  const from = scanStart(readTo, sampling.now);
  const queries = queriesFor(location, { identity: sampling.identity, since: from, phrases: [ROUTINE_LINE] });
  const brief = { ...sampling, groups: sampling.groups.share(1 / 4) };
  const newestIn = async (some: Query[]): Promise<ShippedLine | undefined> =>
    (await newestLine(location, some, from, brief)).line;
  return (
    (await newestIn(queries.filter((query) => selects(query, lastSeen.stream)))) ??
    newestIn(queries.filter((query) => !selects(query, lastSeen.stream)))
  );
}

/** A shipper that was down delivers its backlog with the original timestamps, far behind the cursor. */
function resumeFrom({ readTo, shippedTo }: Start, delivered: number, now: number): number {
  const from = scanStart(readTo, now);
  if (shippedTo === undefined || delivered <= shippedTo) return from;
  return Math.min(from, Math.max(shippedTo + 1, now - MAX_CATCH_UP));
}

/** Gives the listener each wanted line that no earlier audit counted. */
async function sendLines(
  { place: location, readTo, heard: lastSeen }: Start,
  from: number,
  seen: SeenLines,
  sampling: SamplingContext,
): Promise<Outcome & { newest?: LogEvent; answered: boolean }> {
  const { cluster, listener } = sampling;
  const partialLines: ShippedLine[] = [];
  let newest: LogEvent | undefined;
  let answered = false;

  const isWanted = ({ message }: LogEvent): boolean => listener.phrases.some((phrase) => message.includes(phrase));
  const send = ({ text, level, fields, commit }: LogRecord, event: LogEvent): boolean =>
    listener.add({ text, level, fields, commit, time: event.timestamp, link: consoleLink(cluster, location, event) });
  function visit(event: LogEvent): void {
    answered = true;
    const line = isWanted(event) ? controllerLine(event, location, sampling) : undefined;
    if (!line || seen.has(line)) return;
    if (line.timestamp > (newest?.timestamp ?? 0)) newest = line;
    if (isPartialLine(line)) partialLines.push(line);
    else if (seen.add(line)) send(line.parsed, line);
  }

  const outcome = await scanWindow({ location, from, readTo, stream: lastSeen.stream, visit }, sampling);
  for await (const run of recordsAround(partialLines, location, sampling)) {
    const [first] = run;
    const counted = run.some((line) => seen.has(line));
    for (const line of run.filter(isWanted)) seen.add(line);
    if (first && !counted) for (const record of recordsIn(run.map(({ message }) => message))) send(record, first);
  }
  return { ...outcome, newest, answered };
}

function skippedBy(
  { ending, oldest }: Outcome,
  from: number,
  { readTo: unreadFrom = from }: Start,
  { settings, now }: SamplingContext,
): LogWindow['skipped'] {
  if (ending === 'whole')
    return unreadFrom < from ? { from: unreadFrom, to: from, why: 'no audit ran for too long' } : undefined;
  const span = { from: unreadFrom, to: oldest ?? now };
  // Stopping inside the overlap loses only late arrivals.
  if (span.to < unreadFrom) return undefined;
  if (typeof ending === 'object') return { ...span, why: ending.detail };
  return { ...span, why: `the budget of ${plural(settings.maxPages, 'page')}, or the time, ran out`, overflow: true };
}
