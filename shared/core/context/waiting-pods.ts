/** The pods that wait for a node from Karpenter. */

import { groupBy } from '../../base/collections.ts';
import { memoizePerList } from '../../base/memoize.ts';
import { parseTime } from '../../base/time.ts';
import type { FieldValues } from '../matching/classifier.ts';
import { workloadOf } from '../matching/record-fields.ts';
import { awaitsKarpenter, conditionOf, type PendingPod } from '../model/objects.ts';
import { itemsIfRead } from '../model/read.ts';
import type { AuditContext } from './audit-context.ts';

export const poolSelectedBy = ({ spec }: PendingPod): string | undefined => spec.nodeSelector['karpenter.sh/nodepool'];

export const waitingSince = (pod: PendingPod): number =>
  parseTime(conditionOf(pod, 'PodScheduled')?.lastTransitionTime ?? pod.metadata.creationTimestamp) ?? 0;

const indexOf = memoizePerList((pending: PendingPod[]) => {
  const all = pending.filter(awaitsKarpenter);
  return {
    all,
    byNamespace: groupBy(all, ({ metadata }) => metadata.namespace ?? 'default'),
    byWorkload: groupBy(all, ({ metadata: { namespace, name } }) => workloadOf(`${namespace}/${name}`)),
    byPool: groupBy(all, (pod) => poolSelectedBy(pod) ?? ''),
  };
});

/** Those of the workloads that an error names. If it names none, those that its NodePools could take. */
export function waitingPods(
  { workload, namespace, nodePool, unlisted }: FieldValues<never>,
  { state }: AuditContext,
): PendingPod[] {
  const { all, byNamespace, byWorkload, byPool } = indexOf(itemsIfRead(state.pendingPods));
  const among = (groups: Map<string, PendingPod[]>, keys: string[]): PendingPod[] =>
    keys.flatMap((key) => groups.get(key) ?? []);
  if (workload && !unlisted) return among(byWorkload, workload);
  if (namespace) return among(byNamespace, namespace);
  return nodePool ? among(byPool, ['', ...nodePool]) : all;
}
