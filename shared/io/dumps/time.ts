/** When a dump was made, as far as the times in its objects tell. */
import * as z from 'zod';
import { latest, parseTime } from '../../base/time.ts';

/** Fields that record when something happened. A pod's deletionTimestamp, for one, lies in the future. */
const PAST_TIME =
  /^(?:creationTimestamp|time|startedAt|renewTime|lastTimestamp|last(?:Transition|Heartbeat|Update)Time)$/;

const name = z.string().optional().catch(undefined);
const placeSchema = z.object({
  kind: z.string(),
  metadata: z.object({ name: z.string(), namespace: name }),
  spec: z.object({ nodeName: name }).optional().catch(undefined),
  source: z.object({ host: name }).optional().catch(undefined),
});

type Place = z.infer<typeof placeSchema>;

/** The newest time that does not rest on one node's clock alone. */
export function timeOfDump(objects: { metadata: unknown }[]): number | undefined {
  const placed = objects.map((object) => ({ object, place: placeSchema.parse(object) }));
  const hasBetterLeases = placed.some(({ place }) => place.kind === 'Lease' && isClustersOwn(place));
  const byNode = new Map<string, number>();
  let certain: number | undefined;

  for (const { object, place } of placed) {
    const node = nodeOf(place);
    const doubtful = node || (hasBetterLeases && isWorkloadsLease(place));
    const time = newestTimeIn(object);
    // The API server stamps the metadata.
    certain = latest([certain, doubtful ? newestTimeIn(object.metadata) : time]);
    if (node && time !== undefined) byNode.set(node, Math.max(time, byNode.get(node) ?? time));
  }
  const [, secondNewest] = [...byNode.values()].sort((a, b) => b - a);
  return latest([certain, secondNewest]);
}

/** The node whose kubelet writes the object's times, if one does. */
function nodeOf({ kind, metadata, spec, source }: Place): string | undefined {
  if (kind === 'Node' || (kind === 'Lease' && metadata.namespace === 'kube-node-lease')) return metadata.name;
  return kind === 'Pod' ? spec?.nodeName : source?.host;
}

/** A node's Lease, or the control plane's. */
const isClustersOwn = (lease: Place): boolean =>
  nodeOf(lease) !== undefined || /^(?:kube|apiserver)-/.test(lease.metadata.name);

/** It goes by the clock of a node that it does not name. Karpenter's own cannot make itself look lapsed. */
const isWorkloadsLease = (place: Place): boolean =>
  place.kind === 'Lease' && !isClustersOwn(place) && !place.metadata.name.startsWith('karpenter');

function newestTimeIn(value: unknown, depth = 0): number | undefined {
  if (typeof value !== 'object' || value === null || depth > 6) return undefined;
  return latest(
    Object.entries(value).map(([key, child]) =>
      PAST_TIME.test(key) ? parseTime(child) : newestTimeIn(child, depth + 1),
    ),
  );
}
