/** Decides whose line an event is. Other workloads log the same webhook errors, and any pod can print a fake one. */
import * as z from 'zod';
import { findController, podsOf } from '../karpenter/controller.ts';
import { nameOf } from '../snapshot/objects.ts';
import { itemsIfRead } from '../snapshot/read.ts';
import type { ClusterState } from '../snapshot/state.ts';
import { unique } from '../text.ts';
import type { Emitter } from './envelope.ts';

const MOST_REPLICA_SETS = 5;
const POD_SUFFIX_LENGTH = 5;
/** Kubernetes cuts a generated name to this, before the random suffix. */
const LONGEST_POD_STEM = 58;

export const identitySchema = z.object({
  namespace: z.string(),
  deployment: z.string(),
  /** Pod names less their random suffix, newest first. The hash in them differs between clusters. */
  stems: z.array(z.string()),
});

export type Identity = z.infer<typeof identitySchema>;

const stemOf = (pod: string): string => pod.slice(0, -POD_SUFFIX_LENGTH);

/** Who the controller is now, or who it last was if the cluster cannot be read. */
export function identify(state: ClusterState, known: Identity | undefined): Identity | undefined {
  const deployment = findController(itemsIfRead(state.deployments));
  if (!deployment) return known;
  const stems = podsOf(deployment, itemsIfRead(state.pods)).map((pod) => stemOf(nameOf(pod)));
  return {
    namespace: deployment.metadata.namespace ?? 'default',
    deployment: nameOf(deployment),
    stems: unique([...stems, ...(known?.stems ?? [])]).slice(0, MOST_REPLICA_SETS),
  };
}

export function isControllers(
  { pod, namespace, container, cluster }: Emitter,
  { identity, clusterName, shared }: { identity?: Identity; clusterName: string; shared: boolean },
): boolean {
  if (cluster !== undefined && cluster !== clusterName) return false;
  if (!identity)
    return !shared && pod.includes('karpenter') && ['controller', 'webhook', undefined].includes(container);
  if (namespace !== undefined && namespace !== identity.namespace) return false;
  const stem = stemOf(pod);
  if (shared) return identity.stems.includes(stem);
  const prefix = `${identity.deployment}-`.slice(0, LONGEST_POD_STEM);
  return stem.startsWith(prefix) && /^[a-z0-9]{0,10}-?$/.test(stem.slice(prefix.length));
}
