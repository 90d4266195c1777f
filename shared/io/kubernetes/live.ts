import type { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import * as z from 'zod';
import { unique } from '../../base/collections.ts';
import { minutes, parseTime, seconds } from '../../base/time.ts';
import { findController, isController, podsOf, selectorOf } from '../../core/karpenter/controller.ts';
import { versionIn } from '../../core/karpenter/releases.ts';
import { KARPENTER_CRDS } from '../../core/karpenter/webhooks.ts';
import {
  awaitsKarpenter,
  type Crd,
  conversionClient,
  type DrainingPod,
  drainingPodSchema,
  isUnschedulable,
  type NodeClaim,
  nameOf,
} from '../../core/model/objects.ts';
import { itemsIfRead, type Read, read } from '../../core/model/read.ts';
import {
  ALL_KINDS,
  type ClusterState,
  KINDS,
  type Kind,
  type Lists,
  type ObjectOf,
  resourceOf,
  unreadState,
} from '../../core/model/state.ts';
import { type Api, connect } from './api.ts';

export const DEFAULT_TIME = seconds(60);
/** A firewall drops packets silently, and a server that is up answers for a single object at once. */
const OBJECT_TIMEOUT = seconds(5);
const PAGE_TIMEOUT = seconds(20);
/** A hanging conversion webhook blocks a list for 30 seconds before the server names it in an error. */
const CONVERTED_PAGE_TIMEOUT = seconds(35);

/** With pods waiting in more namespaces than this, one list of all events is less work. */
const MAX_NAMESPACES = 10;
const LONG_DRAIN = minutes(30);
const MAX_DRAINS = 5;

export interface LiveOptions {
  /** When to stop. What is not read by then is unread, and says that it was skipped. */
  deadline?: number;
  /** Called with each object as parsed, and as the server sent it. */
  onItem?(kind: Kind, kept: object, sent: unknown): void;
}

interface Selection<K extends Kind> {
  version?: string;
  namespace?: string;
  query?: Record<string, string>;
  keep?(object: ObjectOf<K>): boolean;
  timeout?: number;
}

interface Reader {
  crd(name: string): Promise<Read<Crd | null>>;
  list<K extends Kind>(kind: K, selection?: Selection<K>): Promise<Read<ObjectOf<K>[]>>;
}

export async function readLiveCluster(kubeConfig: KubeConfig, options: LiveOptions = {}): Promise<ClusterState> {
  const { deadline = Date.now() + DEFAULT_TIME, onItem } = options;
  const connection = await connect(kubeConfig, { request: PAGE_TIMEOUT, total: deadline - Date.now() });
  if (!connection.ok) return unreadState(connection);
  const api = connection.value;
  try {
    const version = await api.get('/version', z.object({ gitVersion: z.string() }), { timeout: OBJECT_TIMEOUT });
    if (!version.ok && ['unreachable', 'unauthorized'].includes(version.reason)) return unreadState(version);

    const takenAt = Date.now();
    const reader = readerOf(api, onItem);
    const crds = await readCrds(reader);
    // A server that has lost etcd still reports its version.
    if (!crds.ok && crds.reason === 'unreachable') return unreadState(crds);

    const [custom, controller, workloads, validatingWebhooks, mutatingWebhooks] = await Promise.all([
      readCustomResources(reader, crds),
      readController(reader),
      readWorkloads(reader),
      reader.list('validatingWebhooks'),
      reader.list('mutatingWebhooks'),
    ]);
    const kubernetesVersion = (version.ok && versionIn(version.value?.gitVersion)) || null;
    const lists = { ...controller, ...custom, ...workloads, crds, validatingWebhooks, mutatingWebhooks };
    const drainingPods = await readDrainingPods(api, itemsIfRead(custom.nodeClaims), takenAt);
    return { ...lists, drainingPods, kubernetesVersion, takenAt, exhaustive: true, showsManagedFields: true };
  } finally {
    api.close();
  }
}

function readerOf(api: Api, onItem: LiveOptions['onItem']): Reader {
  const onItemOf = (kind: Kind) => onItem?.bind(null, kind);
  return {
    crd: (name) =>
      api.get(`${pathOf('crds')}/${name}`, KINDS.crds.schema, { timeout: OBJECT_TIMEOUT, onItem: onItemOf('crds') }),
    list: (kind, selection = {}) =>
      api.list(pathOf(kind, selection), KINDS[kind].schema, { ...selection, onItem: onItemOf(kind) }),
  };
}

function pathOf(kind: Kind, { version = 'v1', namespace = '' } = {}): string {
  const { group, plural } = KINDS[kind];
  const scope = namespace ? `/namespaces/${encodeURIComponent(namespace)}` : '';
  return `${group ? `/apis/${group}` : '/api'}/${encodeURIComponent(version)}${scope}/${plural}`;
}

type ControllerKind = 'pods' | 'services' | 'endpointSlices' | 'leases';

async function readController(reader: Reader): Promise<Pick<Lists, 'deployments' | ControllerKind>> {
  const deployments = await reader.list('deployments', { keep: isController });
  const controller = findController(itemsIfRead(deployments));

  async function list<K extends ControllerKind>(kind: K, query?: Record<string, string>): Promise<Read<ObjectOf<K>[]>> {
    if (!deployments.ok) return deployments;
    return controller ? reader.list(kind, { namespace: controller.metadata.namespace, query }) : read([]);
  }

  const [pods, services, endpointSlices, leases] = await Promise.all([
    list('pods', controller && { labelSelector: selectorOf(controller) }),
    list('services'),
    list('endpointSlices'),
    list('leases'),
  ]);
  return {
    deployments,
    pods: controller && pods.ok ? read(podsOf(controller, pods.value)) : pods,
    services,
    endpointSlices,
    leases,
  };
}

async function readWorkloads(reader: Reader): Promise<Pick<Lists, 'pendingPods' | 'events' | 'disruptionBudgets'>> {
  const [pendingPods, disruptionBudgets] = await Promise.all([
    reader.list('pendingPods', { query: { fieldSelector: 'status.phase=Pending' }, keep: isUnschedulable }),
    reader.list('disruptionBudgets'),
  ]);
  return { pendingPods, disruptionBudgets, events: await readEvents(reader, pendingPods) };
}

/**
 * Events have no watch cache, so etcd reads every one of a namespace whatever the selector. Those about Karpenter's
 * objects and nodes are in `default`, and the others matter only for a pod that is still pending.
 */
async function readEvents(reader: Reader, pendingPods: Lists['pendingPods']): Promise<Lists['events']> {
  const waiting = itemsIfRead(pendingPods).filter(awaitsKarpenter);
  const namespaces = unique(['default', ...waiting.flatMap(({ metadata }) => metadata.namespace ?? [])]);
  const scopes = pendingPods.ok && namespaces.length <= MAX_NAMESPACES ? namespaces : [undefined];
  const query = { fieldSelector: 'source=karpenter,type=Warning' };
  const lists = await Promise.all(scopes.map((namespace) => reader.list('events', { namespace, query })));
  return lists.find((list) => !list.ok) ?? read(lists.flatMap(itemsIfRead));
}

/** They only add detail to a finding, so a list that fails is left out. */
async function readDrainingPods(api: Api, claims: NodeClaim[], now: number): Promise<DrainingPod[]> {
  const nodes = claims
    .filter(({ metadata }) => now - (parseTime(metadata.deletionTimestamp) ?? now) >= LONG_DRAIN)
    .flatMap(({ status }) => status.nodeName ?? [])
    .sort()
    .slice(0, MAX_DRAINS);
  const podsOn = (node: string): Promise<Read<DrainingPod[]>> =>
    api.list(pathOf('pods'), drainingPodSchema, { query: { fieldSelector: `spec.nodeName=${node}` } });
  return (await Promise.all(nodes.map(podsOn))).flatMap(itemsIfRead);
}

async function readCustomResources(
  reader: Reader,
  crds: Read<Crd[]>,
): Promise<Pick<Lists, 'nodePools' | 'nodeClaims' | 'nodeClasses' | 'provisioners'>> {
  async function list<K extends Kind>(kind: K): Promise<Read<ObjectOf<K>[]>> {
    if (!crds.ok) return crds;
    const crd = crds.value.find((one) => nameOf(one) === resourceOf(kind));
    // The storage version is the one least likely to call the conversion webhook, which may be what is broken.
    const version = crd?.spec.versions.find(({ storage }) => storage)?.name;
    if (!crd || !version) return read([]);
    return reader.list(kind, { version, timeout: conversionClient(crd) ? CONVERTED_PAGE_TIMEOUT : PAGE_TIMEOUT });
  }

  const [nodeClaims, nodePools, nodeClasses, provisioners] = await Promise.all([
    list('nodeClaims'),
    list('nodePools'),
    list('nodeClasses'),
    list('provisioners'),
  ]);
  return { nodePools, nodeClaims, nodeClasses, provisioners };
}

/** By name: a cluster's CRDs together run to many megabytes. */
async function readCrds(reader: Reader): Promise<Read<Crd[]>> {
  const listed = KARPENTER_CRDS.filter((name) => ALL_KINDS.some((kind) => resourceOf(kind) === name));
  const replies = await Promise.all(listed.map(reader.crd));
  // The others come only with Provisioners, so no newer install pays a request for them.
  if (replies.some((reply) => reply.ok && reply.value && nameOf(reply.value) === resourceOf('provisioners')))
    replies.push(...(await Promise.all(KARPENTER_CRDS.filter((name) => !listed.includes(name)).map(reader.crd))));

  const crds: Crd[] = [];
  for (const reply of replies) {
    if (!reply.ok) return reply;
    if (reply.value) crds.push(reply.value);
  }
  return read(crds);
}
