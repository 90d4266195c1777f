/** EKS Auto Mode uses Karpenter's kinds with a controller that AWS runs, alone or beside a self-managed one. */
import type { NodePool } from '../model/objects.ts';
import { itemsIfRead, narrowed } from '../model/read.ts';
import type { ClusterState } from '../model/state.ts';

const GROUP = 'eks.amazonaws.com';

const isAutoMode = ({ spec }: NodePool): boolean => spec.template.spec.nodeClassRef?.group === GROUP;

export function isAutoModeOnly({ nodePools }: ClusterState): boolean {
  const pools = itemsIfRead(nodePools);
  return pools.length > 0 && pools.every(isAutoMode);
}

/** No remedy for a self-managed Karpenter applies to Auto Mode's objects. */
export const withoutAutoMode = (state: ClusterState): ClusterState => ({
  ...state,
  nodePools: narrowed(state.nodePools, (pool) => !isAutoMode(pool)),
  nodeClaims: narrowed(state.nodeClaims, ({ spec }) => spec.nodeClassRef?.group !== GROUP),
});
