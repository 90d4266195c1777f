/** Decides whose line an event is. Other workloads log the same webhook errors, and any pod can print a fake one. */
import * as z from 'zod';
import { findController, podsOf, runningReplicas } from '../karpenter/controller.ts';
import { nameOf, type Pod } from '../snapshot/objects.ts';
import { itemsIfRead } from '../snapshot/read.ts';
import type { ClusterState } from '../snapshot/state.ts';
import { unique } from '../text.ts';
import { earliest } from '../time.ts';
import type { Emitter } from './envelope.ts';

const MOST_REPLICA_SETS = 5;
const MOST_CONTAINERS = 20;
const POD_SUFFIX_LENGTH = 5;
/** Kubernetes cuts a generated name to this, before the random suffix. */
const LONGEST_POD_STEM = 58;

const containerSchema = z.object({
  pod: z.string(),
  name: z.string(),
  node: z.string().optional(),
  /** The runtime's id, which changes with each restart. */
  id: z.string().optional(),
  seenAt: z.number(),
});

export const identitySchema = z.object({
  namespace: z.string(),
  deployment: z.string(),
  /** Pod names less their random suffix, newest first. The hash in them differs between clusters. */
  stems: z.array(z.string()),
  /** Those that run now, then those that earlier audits saw. */
  containers: z.array(containerSchema).default([]),
  /** When an audit last met a container that was new to it. */
  changedAt: z.number().default(0),
  /** When the oldest running replica started. A controller always logs as it starts. */
  startedAt: z.number().optional(),
  /** The pod that holds one of the namespace's Leases. The other replicas log nothing while they wait. */
  leader: z.string().optional(),
});

export type Identity = z.infer<typeof identitySchema>;
export type SeenContainer = z.infer<typeof containerSchema>;

export const stemOf = (pod: string): string => pod.slice(0, -POD_SUFFIX_LENGTH);

/** What the names of a Deployment's pods start with. */
export const podPrefixOf = (deployment: string): string => `${deployment}-`.slice(0, LONGEST_POD_STEM);

export function controllerPods(state: ClusterState): Pod[] {
  const deployment = findController(itemsIfRead(state.deployments));
  return deployment ? podsOf(deployment, itemsIfRead(state.pods)) : [];
}

/** Who the controller is now, or who it last was if the cluster cannot be read. */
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
    stems: unique([...pods.map((pod) => stemOf(nameOf(pod))), ...(known?.stems ?? [])]).slice(0, MOST_REPLICA_SETS),
    containers: [...current, ...earlier.filter((one) => !isAmong(current, one))].slice(0, MOST_CONTAINERS),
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
  const prefix = podPrefixOf(identity.deployment);
  return stem.startsWith(prefix) && /^[a-z0-9]{0,10}-?$/.test(stem.slice(prefix.length));
}
