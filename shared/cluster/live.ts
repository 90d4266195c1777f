import type { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import * as z from 'zod';
import { findController, isController, podsOf, selectorOf } from '../karpenter/controller.ts';
import { versionIn } from '../karpenter/releases.ts';
import { KARPENTER_CRDS } from '../karpenter/webhooks.ts';
import { type Crd, isUnschedulable, nameOf } from '../snapshot/objects.ts';
import { itemsIfRead, type Read, read } from '../snapshot/read.ts';
import {
  type ClusterState,
  KINDS,
  type Kind,
  type Lists,
  type ObjectOf,
  resourceOf,
  unreadState,
} from '../snapshot/state.ts';
import { seconds } from '../time.ts';
import { type Api, connect, type Deadlines } from './api.ts';

/** A hanging conversion webhook holds a list for 30 seconds before the server names it in an error. */
const DEADLINES: Deadlines = { request: seconds(35), total: seconds(60) };
/** A firewall drops packets without a word, and nothing is learnt by waiting longer. */
const FIRST_CONTACT = seconds(10);

export async function readLiveCluster(kubeConfig: KubeConfig, deadlines = DEADLINES): Promise<ClusterState> {
  const connection = await connect(kubeConfig, deadlines);
  if (!connection.ok) return unreadState(connection);
  const api = connection.value;
  try {
    const version = await api.get(
      '/version',
      z.object({ gitVersion: z.string() }),
      Math.min(FIRST_CONTACT, deadlines.request),
    );
    if (!version.ok && ['unreachable', 'unauthorized'].includes(version.reason)) return unreadState(version);

    const takenAt = Date.now();
    const [controller, custom, workloads, validatingWebhooks, mutatingWebhooks] = await Promise.all([
      readController(api),
      readCustomResources(api),
      readWorkloads(api),
      api.list(pathOf('validatingWebhooks'), KINDS.validatingWebhooks.schema),
      api.list(pathOf('mutatingWebhooks'), KINDS.mutatingWebhooks.schema),
    ]);
    const kubernetesVersion = (version.ok && versionIn(version.value?.gitVersion)) || null;
    const lists = { ...controller, ...custom, ...workloads, validatingWebhooks, mutatingWebhooks };
    return { ...lists, kubernetesVersion, takenAt, exhaustive: true, showsManagedFields: true };
  } finally {
    api.close();
  }
}

function pathOf(kind: Kind, { version = 'v1', namespace = '' } = {}): string {
  const { group, plural } = KINDS[kind];
  const scope = namespace ? `/namespaces/${encodeURIComponent(namespace)}` : '';
  return `${group ? `/apis/${group}` : '/api'}/${encodeURIComponent(version)}${scope}/${plural}`;
}

type ControllerKind = 'pods' | 'services' | 'endpointSlices' | 'leases';

async function readController(api: Api): Promise<Pick<Lists, 'deployments' | ControllerKind>> {
  const deployments = await api.list(pathOf('deployments'), KINDS.deployments.schema, { keep: isController });
  const controller = findController(itemsIfRead(deployments));

  async function list<K extends ControllerKind>(kind: K, query?: Record<string, string>): Promise<Read<ObjectOf<K>[]>> {
    if (!deployments.ok) return deployments;
    return controller
      ? api.list(pathOf(kind, { namespace: controller.metadata.namespace }), KINDS[kind].schema, { query })
      : read([]);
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

async function readWorkloads(api: Api): Promise<Pick<Lists, 'pendingPods' | 'events' | 'disruptionBudgets'>> {
  const [pendingPods, events, disruptionBudgets] = await Promise.all([
    api.list(pathOf('pendingPods'), KINDS.pendingPods.schema, {
      query: { fieldSelector: 'status.phase=Pending' },
      keep: isUnschedulable,
    }),
    api.list(pathOf('events'), KINDS.events.schema, { query: { fieldSelector: 'source=karpenter,type=Warning' } }),
    api.list(pathOf('disruptionBudgets'), KINDS.disruptionBudgets.schema),
  ]);
  return { pendingPods, events, disruptionBudgets };
}

async function readCustomResources(
  api: Api,
): Promise<Pick<Lists, 'crds' | 'nodePools' | 'nodeClaims' | 'nodeClasses' | 'provisioners'>> {
  const crds = await readCrds(api);

  async function list<K extends Kind>(kind: K): Promise<Read<ObjectOf<K>[]>> {
    if (!crds.ok) return crds;
    const crd = crds.value.find((one) => nameOf(one) === resourceOf(kind));
    // The storage version is the one least likely to call the conversion webhook, which may be what is broken.
    const version = crd?.spec.versions.find(({ storage }) => storage)?.name;
    return version ? api.list(pathOf(kind, { version }), KINDS[kind].schema) : read([]);
  }

  const [nodePools, nodeClaims, nodeClasses, provisioners] = await Promise.all([
    list('nodePools'),
    list('nodeClaims'),
    list('nodeClasses'),
    list('provisioners'),
  ]);
  return { crds, nodePools, nodeClaims, nodeClasses, provisioners };
}

/** By name: a cluster's CRDs together run to many megabytes. */
async function readCrds(api: Api): Promise<Read<Crd[]>> {
  const replies = await Promise.all(
    KARPENTER_CRDS.map((name) => api.get(`${pathOf('crds')}/${name}`, KINDS.crds.schema)),
  );
  const crds: Crd[] = [];
  for (const reply of replies) {
    if (!reply.ok) return reply;
    if (reply.value) crds.push(reply.value);
  }
  return read(crds);
}
