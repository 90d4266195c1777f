/** Keeps track of the controller's log in CloudWatch: reads it where it last was, and decides when to search again. */

import { unique } from '../../../base/collections.ts';
import { idOf } from '../../../base/hash.ts';
import { hours, latest, minutes } from '../../../base/time.ts';
import type { LogCoverage } from '../../../core/model/log.ts';
import { type Cursor, MAX_SILENCE, OVERLAP, type Search } from '../../../core/model/log-cursor.ts';
import { containersSince } from '../pods/attribution.ts';
import { discover, probe, type SearchContext } from './discovery.ts';
import { isSameGroup } from './log-group.ts';
import { type Start, sampleCloudWatch } from './sample.ts';

/** Searches that change nothing are repeated at intervals that double, between these. */
const MIN_PAUSE = minutes(10);
const MAX_PAUSE = hours(1);

export interface Followed extends Pick<Cursor, 'search' | 'cloudWatch'> {
  coverage: LogCoverage;
}

export async function followCloudWatch(cursor: Cursor, context: SearchContext): Promise<Followed> {
  const { settings, identity, now } = context;
  const { group, region, streamPrefix, shared, refusedTag } = settings;
  const pods = unique(containersSince(identity, now).map(({ pod }) => pod)).sort();
  const inputs = {
    // Stored cursors hold this digest, so a setting that is not set must not change it.
    settings: idOf(JSON.stringify([group, streamPrefix, shared, refusedTag, ...(region ? [region] : [])])),
    // A cluster that cannot be read for once has not changed its pods.
    pods: pods.length > 0 ? idOf(...pods) : (cursor.search?.pods ?? ''),
  };
  const sameSettings = cursor.search?.settings === inputs.settings;
  const last = sameSettings && cursor.search?.pods === inputs.pods ? cursor.search : undefined;
  let known = sameSettings ? cursor.cloudWatch : undefined;

  async function sample(start: Start, search: Search | undefined): Promise<Followed> {
    // Lines that were read from the pods may reach CloudWatch later, and must not count twice.
    const countedTo = latest([start.countedTo, cursor.pods && cursor.heardAt]) ?? 0;
    const { coverage, cursor: next } = await sampleCloudWatch({ ...start, countedTo }, context);
    return { coverage, search, cloudWatch: next ?? (known && { ...known, countedTo }) };
  }

  if (last && known) {
    const isStale = known.heard.at < Math.max(now - MAX_PAUSE, identity?.startedAt ?? 0);
    if (!isStale || !isDue(last, now)) {
      const followed = await sample(known, last);
      if (followed.coverage.ok || followed.coverage.reason !== 'missing') return followed;
      known = undefined;
    }
  } else if (last?.failure && last.lookout && !group && !isDue(last, now)) {
    const { line } = await probe(last.lookout, last.at - OVERLAP, {
      ...context,
      groups: context.groups.share(1 / 4),
    });
    if (!line) return { coverage: last.failure, search: last };
  }

  const found = await discover(now - MAX_SILENCE, context);
  const search = { ...inputs, since: last?.since ?? now, at: now };
  if ('location' in found) {
    const { location, line } = found;
    const lastSeen = { at: line.timestamp, stream: line.stream };
    if (known && isSameGroup(known.place, location))
      return sample({ ...known, place: location, heard: lastSeen }, search);
    known = undefined;
    return sample({ place: location, heard: lastSeen, countedTo: cursor.heardAt ?? 0 }, search);
  }
  if (known) {
    // The controller may only be idle.
    const followed = await sample(known, search);
    if (followed.coverage.ok || followed.coverage.reason !== 'missing') return followed;
  }
  const { failure, candidate, retryNextAudit } = found;
  return { coverage: failure, search: retryNextAudit ? search : { ...search, failure, lookout: candidate } };
}

const isDue = ({ since, at }: Search, now: number): boolean =>
  now - at >= Math.min(Math.max(at - since, MIN_PAUSE), MAX_PAUSE);
