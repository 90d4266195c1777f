import { type CloudWatchLogsClient, FilterLogEventsCommand } from '@aws-sdk/client-cloudwatch-logs';
import type { LogSettings } from '../config/schema.ts';
import { codeOf, messageOf } from '../errors.ts';
import type { EksCluster } from '../snapshot/cluster.ts';
import { type Unread, unread } from '../snapshot/read.ts';

export interface LogEvent {
  stream: string;
  timestamp: number;
  message: string;
}

export interface Scan {
  pattern?: string;
  from: number;
  to: number;
  pages: number;
  pageSize: number;
  /** Returns true to end the scan. */
  visit(event: LogEvent): boolean;
}

export interface ScanResult {
  ending: 'whole' | 'stopped' | 'out-of-budget' | Unread;
  /** How far back it got, if it got anything. */
  oldest?: number;
}

/** Scans newest first, so that a budget spent in a storm is spent on what is happening now. */
export async function scanGroup(
  client: CloudWatchLogsClient,
  { group, streamPrefix }: LogSettings,
  { pattern, from, to, pages, pageSize, visit }: Scan,
  abortSignal: AbortSignal,
): Promise<ScanResult> {
  let nextToken: string | undefined;
  let oldest: number | undefined;
  for (let page = 0; page < pages; page++) {
    const command = new FilterLogEventsCommand({
      logGroupName: group,
      logStreamNamePrefix: streamPrefix,
      filterPattern: pattern,
      startTime: from,
      endTime: to,
      startFromHead: false,
      limit: pageSize,
      nextToken,
    });
    const reply = await client.send(command, { abortSignal }).catch((error) => failure(error, group));
    if ('ok' in reply) return { ending: abortSignal.aborted && page > 0 ? 'out-of-budget' : reply, oldest };
    for (const { logStreamName: stream = '', timestamp = to, message = '' } of reply.events ?? []) {
      oldest = Math.min(oldest ?? timestamp, timestamp);
      if (visit({ stream, timestamp, message })) return { ending: 'stopped', oldest };
    }
    // An empty page with a token is normal. Only a missing token ends the scan.
    nextToken = reply.nextToken;
    if (!nextToken) return { ending: 'whole', oldest };
  }
  return { ending: 'out-of-budget', oldest };
}

function failure(error: unknown, group: string): Unread {
  const code = codeOf(error) ?? '';
  if (code === 'ResourceNotFoundException') return unread('missing', `The log group ${group} does not exist.`);
  return unread(
    code.startsWith('AccessDenied') ? 'denied' : 'failed',
    `Reading the log group ${group} failed: ${messageOf(error)}`,
  );
}

/** `?` terms are alternatives only while every term is one: CloudWatch ignores them beside any other. */
export const anyOf = (phrases: readonly string[]): string => phrases.map((phrase) => `?"${phrase}"`).join(' ');

export function consoleLink(
  { partition, region }: EksCluster,
  group: string,
  { stream, timestamp }: LogEvent,
): string | undefined {
  if (partition !== 'aws') return undefined;
  const encode = (text: string): string => encodeURIComponent(text).replaceAll('%', '$25');
  const place = `log-group/${encode(group)}/log-events/${encode(stream)}$3Fstart$3D${timestamp}`;
  return `https://${region}.console.aws.amazon.com/cloudwatch/home?region=${region}#logsV2:log-groups/${place}`;
}
