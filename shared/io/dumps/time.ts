/** When a dump was made, as far as the times in its objects tell. */
import * as z from 'zod';
import { latest, parseTime } from '../../base/time.ts';

/** Fields that record when something happened. A pod's deletionTimestamp, for one, lies in the future. */
const PAST_TIME =
  /^(?:creationTimestamp|time|startedAt|renewTime|lastTimestamp|last(?:Transition|Heartbeat|Update)Time)$/;

const name = z.string().optional().catch(undefined);
const headerSchema = z.object({
  kind: z.string(),
  metadata: z.object({ name: z.string(), namespace: name }),
  spec: z.object({ nodeName: name }).optional().catch(undefined),
  source: z.object({ host: name }).optional().catch(undefined),
});

type ObjectHeader = z.infer<typeof headerSchema>;

/** The newest time that does not depend on one node's clock alone. */
export function timeOfDump(objects: { metadata: unknown }[]): number | undefined {
  const parsed = objects.map((object) => ({ object, header: headerSchema.parse(object) }));
  const hasBetterLeases = parsed.some(({ header }) => header.kind === 'Lease' && isSystemLease(header));
  const byNode = new Map<string, number>();
  let certain: number | undefined;

  for (const { object, header } of parsed) {
    const node = nodeOf(header);
    const usesNodeClock = node || (hasBetterLeases && isWorkloadLease(header));
    const time = newestTimeIn(object);
    // The API server stamps the metadata.
    certain = latest([certain, usesNodeClock ? newestTimeIn(object.metadata) : time]);
    if (node && time !== undefined) byNode.set(node, Math.max(time, byNode.get(node) ?? time));
  }
  const [, secondNewest] = [...byNode.values()].sort((a, b) => b - a);
  return latest([certain, secondNewest]);
}

/** The node whose kubelet writes the object's times, if one does. */
function nodeOf({ kind, metadata, spec, source }: ObjectHeader): string | undefined {
  if (kind === 'Node' || (kind === 'Lease' && metadata.namespace === 'kube-node-lease')) return metadata.name;
  return kind === 'Pod' ? spec?.nodeName : source?.host;
}

/** A node's Lease, or the control plane's. */
const isSystemLease = (lease: ObjectHeader): boolean =>
  nodeOf(lease) !== undefined || /^(?:kube|apiserver)-/.test(lease.metadata.name);

/** Such a Lease uses the clock of an unknown node. Karpenter's is exempt, since its own time cannot make it look expired. */
const isWorkloadLease = (header: ObjectHeader): boolean =>
  header.kind === 'Lease' && !isSystemLease(header) && !header.metadata.name.startsWith('karpenter');

function newestTimeIn(value: unknown, depth = 0): number | undefined {
  if (typeof value !== 'object' || value === null || depth > 6) return undefined;
  return latest(
    Object.entries(value).map(([key, child]) =>
      PAST_TIME.test(key) ? parseTime(child) : newestTimeIn(child, depth + 1),
    ),
  );
}
