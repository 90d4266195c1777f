/** Decides which pod wrote a line. Other workloads log the same webhook errors, and any pod can print a fake one. */

import { unique } from '../../../base/collections.ts';
import { earliest } from '../../../base/time.ts';
import { findController, podsOf, runningReplicas } from '../../../core/karpenter/controller.ts';
import type { Identity, SeenContainer } from '../../../core/model/log-cursor.ts';
import { nameOf, type Pod } from '../../../core/model/objects.ts';
import { itemsIfRead } from '../../../core/model/read.ts';
import type { ClusterState } from '../../../core/model/state.ts';
import type { Emitter } from '../parse/envelope.ts';

const MAX_REPLICA_SETS = 5;
const MAX_CONTAINERS = 20;
const POD_SUFFIX_LENGTH = 5;
/** Kubernetes cuts a generated name to this, before the random suffix. */
const MAX_POD_STEM_LENGTH = 58;

export const stemOf = (pod: string): string => pod.slice(0, -POD_SUFFIX_LENGTH);

/** What the names of a Deployment's pods start with. */
export const podPrefixOf = (deployment: string): string => `${deployment}-`.slice(0, MAX_POD_STEM_LENGTH);

export function controllerPods(state: ClusterState): Pod[] {
  const deployment = findController(itemsIfRead(state.deployments));
  return deployment ? podsOf(deployment, itemsIfRead(state.pods)) : [];
}

/** The controller's current identity, or its last known one if the cluster cannot be read. */
export function identify(state: ClusterState, known: Identity | undefined, now: number): Identity | undefined {
  const deployment = findController(itemsIfRead(state.deployments));
  if (!deployment) return known;
  const pods = controllerPods(state);
  const current = pods.flatMap((pod) => containersOf(pod, now));
  const holders = itemsIfRead(state.leases).map(({ spec }) => spec.holderIdentity?.split('_')[0]);
  const earlier = known?.containers ?? [];
  const isAmong = (others: SeenContainer[], { pod, name, id }: SeenContainer): boolean =>
    others.some((other) => other.pod === pod && other.name === name && other.id === id);
  return {
    namespace: deployment.metadata.namespace ?? 'default',
    deployment: nameOf(deployment),
    stems: unique([...pods.map((pod) => stemOf(nameOf(pod))), ...(known?.stems ?? [])]).slice(0, MAX_REPLICA_SETS),
    containers: [...current, ...earlier.filter((one) => !isAmong(current, one))].slice(0, MAX_CONTAINERS),
    changedAt: known && current.every((one) => isAmong(earlier, one)) ? known.changedAt : now,
    startedAt: earliest(runningReplicas(pods).map(({ startedAt }) => startedAt)),
    leader: pods.map(nameOf).find((pod) => holders.includes(pod)),
  };
}

const containersOf = (pod: Pod, seenAt: number): SeenContainer[] =>
  pod.status.containerStatuses.map(({ name, containerID }) => ({
    pod: nameOf(pod),
    name,
    node: pod.spec.nodeName,
    id: containerID?.split('://').at(-1),
    seenAt,
  }));

export const containersSince = (identity: Identity | undefined, since: number): SeenContainer[] =>
  identity?.containers.filter(({ seenAt }) => seenAt >= since) ?? [];

export function isControllerEmitter(
  { pod, namespace, container, cluster }: Emitter,
  { identity, clusterName, shared }: { identity?: Identity; clusterName: string; shared: boolean },
): boolean {
  if (cluster !== undefined && cluster !== clusterName) return false;
  if (!identity)
    return !shared && pod.includes('karpenter') && ['controller', 'webhook', undefined].includes(container);
  if (namespace !== undefined && namespace !== identity.namespace) return false;
  const stem = stemOf(pod);
  if (shared) return identity.stems.includes(stem);
  const prefix = podPrefixOf(identity.deployment);
  return stem.startsWith(prefix) && /^[a-z0-9]{0,10}-?$/.test(stem.slice(prefix.length));
}
