import { findController, runningReplicas } from '../karpenter/controller.ts';
import { itemsIfRead } from '../model/read.ts';
import type { AuditContext } from './audit-context.ts';

/** Undefined where neither its pods nor the Deployment's status can say. */
export function readyReplicas({ state }: AuditContext): number | undefined {
  const deployment = findController(itemsIfRead(state.deployments));
  const pods = itemsIfRead(state.pods);
  if (pods.length > 0) return runningReplicas(pods).filter(({ ready }) => ready).length;
  const hasStatus = deployment && deployment.status.readyReplicas + deployment.status.conditions.length > 0;
  return hasStatus || state.pods.ok ? deployment?.status.readyReplicas : undefined;
}
