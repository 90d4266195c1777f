/** A dump does not say which namespaces it was made of, so a missing controller may only have been left out. */
import { controllerContainer } from '../../core/karpenter/controller.ts';
import { nameOf } from '../../core/model/objects.ts';
import { itemsIfRead } from '../../core/model/read.ts';
import type { ClusterState, Kind } from '../../core/model/state.ts';

/** Where Karpenter's guide installs it, and where every cluster has a Deployment. */
const USUAL_NAMESPACE = 'kube-system';
const LEASE = 'karpenter-leader-election';

/** Whether a dump that has no Deployment of Karpenter's would have had it. `wasInstalled`: its CRDs or objects remain. */
export function showsNoController(lists: Pick<ClusterState, Kind>, wasInstalled: boolean): boolean {
  // Pods do not outlive their Deployment.
  const stillRuns = itemsIfRead(lists.pods).some(
    ({ metadata, spec }) => !metadata.deletionTimestamp && controllerContainer(spec.containers),
  );
  if (stillRuns) return false;

  const dumped = new Set(itemsIfRead(lists.deployments).map(({ metadata }) => metadata.namespace));
  const leftover =
    itemsIfRead(lists.leases).find((lease) => nameOf(lease) === LEASE) ??
    itemsIfRead(lists.services).find(({ metadata }) => metadata.labels['app.kubernetes.io/name'] === 'karpenter');
  // With the controller gone, a dump of all namespaces has no Deployment from one that was Karpenter's alone.
  if (leftover) return dumped.has(leftover.metadata.namespace) || (dumped.has(USUAL_NAMESPACE) && dumped.size > 1);

  // Its Lease outlives even an uninstall, so Leases without it are from other namespaces.
  return dumped.has(USUAL_NAMESPACE) && (wasInstalled ? !lists.leases.ok : lists.crds.ok);
}
