/** A filtered scan is as empty for a dead shipper as for a healthy controller. These checks distinguish them. */

import { unique } from '../../../base/collections.ts';
import { earliest } from '../../../base/time.ts';
import { STALE_AFTER } from '../../../core/model/log.ts';
import { type CloudWatchCursor, type LogLocation, MAX_SILENCE, OVERLAP } from '../../../core/model/log-cursor.ts';
import { unwrap } from '../parse/envelope.ts';
import { containersSince } from '../pods/attribution.ts';
import { NODE_SUFFIX, onAnyNode } from './location.ts';
import { addressOf } from './log-group.ts';
import type { SamplingContext } from './shipped-line.ts';

/**
 * Up to when the controller's lines have been delivered. An idle controller logs nothing for hours, but the shipper
 * on its node goes on with the other pods' lines.
 */
export async function shippedUntil(
  location: LogLocation,
  lastSeenAt: number,
  sampling: SamplingContext,
): Promise<number> {
  const { identity, now } = sampling;
  // A controller logs as it starts, so if no line has arrived since then, its log is not being shipped.
  if (now - lastSeenAt <= STALE_AFTER || identity?.startedAt === undefined || lastSeenAt < identity.startedAt)
    return lastSeenAt;

  const mayLead = containersSince(identity, now).filter(({ pod }) => !identity.leader || pod === identity.leader);
  const times: number[] = [];
  for (const node of unique(mayLead.map(({ node }) => node)))
    times.push(Math.max(lastSeenAt, (node && (await newestEventFrom(node, location, sampling))) || 0));
  return earliest(times) ?? lastSeenAt;
}

async function newestEventFrom(
  node: string,
  location: LogLocation,
  { groups, now }: SamplingContext,
): Promise<number | undefined> {
  // On Fargate each pod has a shipper of its own.
  if (node.startsWith('fargate-')) return undefined;
  // Fluent Bit's and Fluentd's envelopes name the node. So may a line from another node, hence the second check.
  const byStream = onAnyNode(location.layout) !== undefined;
  const query = { ...addressOf(location), ...(byStream ? { prefix: node + NODE_SUFFIX } : { pattern: `"${node}"` }) };
  let newest: number | undefined;
  await groups.share(1 / 4).scan(query, {
    from: now - OVERLAP,
    to: now,
    pages: 3,
    pageSize: byStream ? 1 : 10,
    visit({ timestamp, message }) {
      if (byStream || unwrap(message).emitter?.node === node) newest = timestamp;
      return newest !== undefined;
    },
  });
  return newest;
}

/** Whether the controller's log no longer reaches the group. After its first line, any pod's line shows that it does. */
export async function hasGoneSilent(
  { place: location, heard: lastSeen, shippedTo = lastSeen.at }: CloudWatchCursor,
  { groups, identity, now }: SamplingContext,
): Promise<boolean> {
  const startedAt = identity?.startedAt;
  if (startedAt !== undefined && lastSeen.at < startedAt - OVERLAP && startedAt < now - OVERLAP) return true;
  if (now - shippedTo < MAX_SILENCE) return false;
  const streams = await groups.latestStreams(location);
  return streams.ok && streams.value.every(({ lastEventAt = 0 }) => now - lastEventAt >= MAX_SILENCE);
}
