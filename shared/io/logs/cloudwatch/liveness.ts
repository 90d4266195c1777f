/** A filtered scan is as empty for a dead shipper as for a healthy controller. This tells the two apart. */

import { unique } from '../../../base/collections.ts';
import { earliest } from '../../../base/time.ts';
import { STALE_AFTER } from '../../../core/model/log.ts';
import { type CloudWatchCursor, type LogLocation, MAX_SILENCE, OVERLAP } from '../../../core/model/log-cursor.ts';
import { unwrap } from '../parse/envelope.ts';
import { containersSince } from '../pods/attribution.ts';
import { NODE_SUFFIX, onAnyNode } from './location.ts';
import { addressOf } from './log-group.ts';
import type { Sampling } from './shipped-line.ts';

/**
 * Up to when the controller's lines have been delivered. An idle controller logs nothing for hours, but the shipper
 * on its node goes on with the other pods' lines.
 */
export async function shippedUntil(place: LogLocation, heardAt: number, sampling: Sampling): Promise<number> {
  const { identity, now } = sampling;
  // A controller logs as it starts, so one that has not been heard since is not being shipped.
  if (now - heardAt <= STALE_AFTER || identity?.startedAt === undefined || heardAt < identity.startedAt) return heardAt;

  const mayLead = containersSince(identity, now).filter(({ pod }) => !identity.leader || pod === identity.leader);
  const times: number[] = [];
  for (const node of unique(mayLead.map(({ node }) => node)))
    times.push(Math.max(heardAt, (node && (await newestEventFrom(node, place, sampling))) || 0));
  return earliest(times) ?? heardAt;
}

async function newestEventFrom(
  node: string,
  place: LogLocation,
  { groups, now }: Sampling,
): Promise<number | undefined> {
  // On Fargate each pod has a shipper of its own.
  if (node.startsWith('fargate-')) return undefined;
  // Fluent Bit's and Fluentd's envelopes name the node. So may a line from another node, hence the second check.
  const byStream = onAnyNode(place.layout) !== undefined;
  const query = { ...addressOf(place), ...(byStream ? { prefix: node + NODE_SUFFIX } : { pattern: `"${node}"` }) };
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

/** Whether the group has stopped being the controller's log. Once it has been heard, any line in the group will do. */
export async function hasGoneSilent(
  { place, heard, shippedTo = heard.at }: CloudWatchCursor,
  { groups, identity, now }: Sampling,
): Promise<boolean> {
  const startedAt = identity?.startedAt;
  if (startedAt !== undefined && heard.at < startedAt - OVERLAP && startedAt < now - OVERLAP) return true;
  if (now - shippedTo < MAX_SILENCE) return false;
  const streams = await groups.latestStreams(place);
  return streams.ok && streams.value.every(({ lastEventAt = 0 }) => now - lastEventAt >= MAX_SILENCE);
}
