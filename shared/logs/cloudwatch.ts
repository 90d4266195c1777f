/** Samples the controller's log from CloudWatch Logs, and says how far its silence can be trusted. */
import { CloudWatchLogsClient } from '@aws-sdk/client-cloudwatch-logs';
import { type AwsAccess, clientOptions } from '../config/aws.ts';
import type { LogSettings } from '../config/schema.ts';
import { idOf } from '../digest.ts';
import type { EksCluster } from '../snapshot/cluster.ts';
import type { LogCoverage, LogRecord, LogWindow } from '../snapshot/log.ts';
import { read, unread } from '../snapshot/read.ts';
import { plural } from '../text.ts';
import { hours, latest, readableTime, seconds } from '../time.ts';
import { type Identity, isControllers } from './attribution.ts';
import { type Cursor, remember, scanStart } from './cursor.ts';
import { emitterOfStream, unwrap } from './envelope.ts';
import { parseLine } from './line.ts';
import { anyOf, consoleLink, type LogEvent, type Scan, type ScanResult, scanGroup } from './log-group.ts';

const DEADLINE = seconds(40);
const LONGEST_SILENCE = hours(24);
/** Both words are in every routine line of the controller, in each encoding and envelope. */
const ROUTINE_LINE = '"commit" "controller"';

export interface Sampling {
  cluster: EksCluster;
  credentials?: AwsAccess['credentials'];
  settings: LogSettings;
  identity?: Identity;
  cursor?: Cursor;
  phrases: readonly string[];
  now: number;
  sink(record: LogRecord): unknown;
}

export interface Sample {
  coverage: LogCoverage;
  cursor?: Cursor;
}

type Scanner = (scan: Omit<Scan, 'to'>) => Promise<ScanResult>;

export async function sampleCloudWatch(sampling: Sampling): Promise<Sample> {
  const { cluster, credentials, settings, now } = sampling;
  const client = new CloudWatchLogsClient(clientOptions({ region: cluster.region, credentials }));
  const deadline = AbortSignal.timeout(DEADLINE);
  const cursor = sampling.cursor?.group === settings.group ? sampling.cursor : undefined;
  try {
    return await sample({ ...sampling, cursor }, (scan) => scanGroup(client, settings, { ...scan, to: now }, deadline));
  } finally {
    client.destroy();
  }
}

async function sample(sampling: Sampling, scan: Scanner): Promise<Sample> {
  const { settings, cursor, identity, now } = sampling;
  const from = scanStart(cursor, now);
  const seen = new Map(Object.entries(cursor?.seen ?? {}));
  const countedTo = cursor?.countedTo ?? 0;
  let heardAt = cursor?.heardAt;

  const result = await scan({
    pattern: anyOf(sampling.phrases),
    from,
    pages: settings.maxPages,
    pageSize: 1000,
    visit(event) {
      const own = controllerLine(event, sampling);
      if (!own || event.timestamp <= countedTo || seen.has(own.fingerprint)) return false;
      seen.set(own.fingerprint, event.timestamp);
      heardAt = latest([heardAt, event.timestamp]);
      sampling.sink(own.record);
      return false;
    },
  });
  const { ending } = result;
  const failed = typeof ending === 'object';
  if (failed && result.oldest === undefined) return { coverage: ending, cursor };

  const skipped = skippedBy(result, from, sampling);
  const pulse = await listen(sampling, scan, from, heardAt);
  // After an error the next audit tries the same window again. After a storm it must move on, or never catch up.
  const readTo = failed ? (cursor?.readTo ?? from) : now;
  const wholeSince = cursor?.wholeSince ?? from;
  const trustedFrom = skipped?.to ?? wholeSince;
  const next: Cursor = {
    group: settings.group,
    readTo,
    wholeSince: failed ? wholeSince : trustedFrom,
    ...remember(seen, readTo, countedTo),
    ...pulse,
    identity,
  };

  if (await hasGoneSilent(next, now, scan)) {
    const detail = `The log group ${settings.group} holds no line from Karpenter's controller since at least ${readableTime(pulse.silentSince)}.`;
    return { coverage: unread('silent', detail), cursor: next };
  }
  const trusted = { from: trustedFrom, to: pulse.heardAt ?? trustedFrom };
  return {
    coverage: read({ source: `CloudWatch ${settings.group}`, from, to: now, trusted, skipped, incremental: true }),
    cursor: next,
  };
}

function controllerLine(
  event: LogEvent,
  { cluster, settings, identity }: Sampling,
): { record: LogRecord; fingerprint: string } | undefined {
  const unwrapped = unwrap(event.message);
  // The stream's name comes first: with some shippers, all of the message is the pod's own words.
  const emitter = emitterOfStream(event.stream) ?? unwrapped.emitter;
  const believed = emitter
    ? isControllers(emitter, { identity, clusterName: cluster.name, shared: settings.shared })
    : settings.streamPrefix !== undefined && !settings.shared;
  if (!believed) return undefined;
  const { text, commit, level, fields, time } = parseLine(unwrapped);
  return {
    record: { text, commit, level, fields, time: event.timestamp, link: consoleLink(cluster, settings.group, event) },
    // Not the event id: a line that is shipped twice gets two.
    fingerprint: idOf(emitter?.pod ?? '', time ?? event.timestamp, JSON.stringify(unwrapped.line)).slice(0, 12),
  };
}

function skippedBy(
  { ending, oldest }: ScanResult,
  from: number,
  { cursor, settings, now }: Sampling,
): LogWindow['skipped'] {
  const unreadFrom = cursor?.readTo ?? from;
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

/** A filtered scan is as empty for a dead shipper as for a healthy controller, so look for any line of its at all. */
async function listen(
  sampling: Sampling,
  scan: Scanner,
  windowStart: number,
  heardBefore: number | undefined,
): Promise<Pick<Cursor, 'heardAt' | 'silentSince'>> {
  const { cursor, now } = sampling;
  const from = cursor ? windowStart : now - LONGEST_SILENCE;
  let heardAt = heardBefore;
  const { ending } = await scan({
    pattern: ROUTINE_LINE,
    from,
    pages: 3,
    pageSize: 100,
    visit(event) {
      const record = controllerLine(event, sampling)?.record;
      if (!record) return false;
      heardAt = latest([heardAt, event.timestamp]);
      // Its commit gives the running version. If a rule knows its text, the main scan has counted it.
      sampling.sink({ commit: record.commit, time: record.time, text: '' });
      return true;
    },
  });
  return { heardAt, silentSince: heardAt ?? cursor?.silentSince ?? (ending === 'whole' ? from : now) };
}

/** An idle controller can log nothing for days. Once it has been heard, any line in the group vouches for the shipper. */
async function hasGoneSilent({ heardAt, silentSince }: Cursor, now: number, scan: Scanner): Promise<boolean> {
  if (now - silentSince < LONGEST_SILENCE) return false;
  if (heardAt === undefined) return true;
  const { ending } = await scan({ from: now - LONGEST_SILENCE, pages: 3, pageSize: 1, visit: () => true });
  return ending === 'whole';
}
