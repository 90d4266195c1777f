/** The calls that karpwatch makes to CloudWatch Logs, under one deadline. */
import {
  CloudWatchLogsClient,
  DescribeLogGroupsCommand,
  DescribeLogStreamsCommand,
  FilterLogEventsCommand,
} from '@aws-sdk/client-cloudwatch-logs';
import { type AwsAccess, clientOptions } from '../config/aws.ts';
import { codeOf, messageOf } from '../errors.ts';
import type { EksCluster } from '../snapshot/cluster.ts';
import { type Read, read, type Unread, unread } from '../snapshot/read.ts';
import { seconds } from '../time.ts';

export const DEADLINE = seconds(40);

export interface LogEvent {
  stream: string;
  timestamp: number;
  message: string;
}

/** What the server selects. It takes stream names or a prefix, never both. */
export interface Query {
  group: string;
  streams?: string[];
  prefix?: string;
  pattern?: string;
}

export interface Scan {
  from: number;
  to: number;
  pages: number;
  pageSize: number;
  /** Default: newest first, so that a budget spent in a storm is spent on what is happening now. */
  oldestFirst?: boolean;
  /** Returns true to end the scan. */
  visit(event: LogEvent): boolean;
}

export interface ScanResult {
  ending: 'whole' | 'stopped' | 'out-of-budget' | Unread;
  /** How far back it got, if it got anything. */
  oldest?: number;
  pages: number;
}

export interface LogGroups {
  scan(query: Query, scan: Scan): Promise<ScanResult>;
  /** The 50 streams last written to. `lastEventAt` can lag by an hour. */
  latestStreams(group: string): Promise<Read<{ name: string; lastEventAt?: number }[]>>;
  /** Newest first. */
  namesStarting(prefix: string): Promise<Read<string[]>>;
  close(): void;
}

export function openLogGroups(access: AwsAccess): LogGroups {
  const client = new CloudWatchLogsClient(clientOptions(access));
  const abortSignal = AbortSignal.timeout(DEADLINE);

  return {
    async scan({ group, streams, prefix, pattern }, { from, to, pages, pageSize, oldestFirst = false, visit }) {
      let nextToken: string | undefined;
      let oldest: number | undefined;
      for (let page = 1; page <= pages; page++) {
        const command = new FilterLogEventsCommand({
          logGroupName: group,
          logStreamNames: streams,
          logStreamNamePrefix: prefix,
          filterPattern: pattern,
          startTime: from,
          endTime: to,
          startFromHead: oldestFirst,
          limit: pageSize,
          nextToken,
        });
        const reply = await client.send(command, { abortSignal }).catch((error) => failure(error, group));
        if ('ok' in reply)
          return { ending: abortSignal.aborted && page > 1 ? 'out-of-budget' : reply, oldest, pages: page };
        for (const { logStreamName: stream = '', timestamp = to, message = '' } of reply.events ?? []) {
          oldest = Math.min(oldest ?? timestamp, timestamp);
          if (visit({ stream, timestamp, message })) return { ending: 'stopped', oldest, pages: page };
        }
        // An empty page with a token is normal. Only a missing token ends the scan.
        nextToken = reply.nextToken;
        if (!nextToken) return { ending: 'whole', oldest, pages: page };
      }
      return { ending: 'out-of-budget', oldest, pages };
    },

    latestStreams(group) {
      const command = new DescribeLogStreamsCommand({
        logGroupName: group,
        orderBy: 'LastEventTime',
        descending: true,
      });
      return client.send(command, { abortSignal }).then(
        ({ logStreams = [] }) =>
          read(logStreams.map((one) => ({ name: one.logStreamName ?? '', lastEventAt: one.lastEventTimestamp }))),
        (error) => failure(error, group),
      );
    },

    namesStarting(prefix) {
      return client.send(new DescribeLogGroupsCommand({ logGroupNamePrefix: prefix }), { abortSignal }).then(
        ({ logGroups = [] }) =>
          read(
            logGroups
              .toSorted((a, b) => (b.creationTime ?? 0) - (a.creationTime ?? 0))
              .flatMap(({ logGroupName }) => logGroupName ?? []),
          ),
        (error) => failure(error, `${prefix}*`),
      );
    },

    close: () => client.destroy(),
  };
}

export const noSuchGroup = (group: string): Unread => unread('missing', `The log group ${group} does not exist.`);

function failure(error: unknown, group: string): Unread {
  const code = codeOf(error) ?? '';
  if (code === 'ResourceNotFoundException') return noSuchGroup(group);
  // Only the wording tells this refusal from any other invalid request.
  if (/log class/i.test(messageOf(error)))
    return unread(
      'missing',
      `The log group ${group} is of a class that cannot be filtered, such as Infrequent Access.`,
    );
  return unread(
    code.startsWith('AccessDenied') ? 'denied' : 'failed',
    `Reading the log group ${group} failed: ${messageOf(error)}`,
  );
}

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
