import type { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import * as z from 'zod';
import { findController, isController } from '../karpenter/controller.ts';
import { versionIn } from '../karpenter/releases.ts';
import { KARPENTER_CRDS } from '../karpenter/webhooks.ts';
import { type Crd, nameOf } from '../snapshot/objects.ts';
import { type Read, read } from '../snapshot/read.ts';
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

    const [controller, custom, validatingWebhooks, mutatingWebhooks] = await Promise.all([
      readController(api),
      readCustomResources(api),
      api.list(pathOf('validatingWebhooks'), KINDS.validatingWebhooks.schema),
      api.list(pathOf('mutatingWebhooks'), KINDS.mutatingWebhooks.schema),
    ]);
    const kubernetesVersion = (version.ok && versionIn(version.value?.gitVersion)) || null;
    return {
      ...controller,
      ...custom,
      validatingWebhooks,
      mutatingWebhooks,
      kubernetesVersion,
      showsManagedFields: true,
    };
  } finally {
    api.close();
  }
}

function pathOf(kind: Kind, { version = 'v1', namespace = '' } = {}): string {
  const { group, plural } = KINDS[kind];
  const scope = namespace ? `/namespaces/${encodeURIComponent(namespace)}` : '';
  return `${group ? `/apis/${group}` : '/api'}/${encodeURIComponent(version)}${scope}/${plural}`;
}

async function readController(api: Api): Promise<Pick<Lists, 'deployments' | 'pods' | 'services'>> {
  const deployments = await api.list(pathOf('deployments'), KINDS.deployments.schema, { keep: isController });
  if (!deployments.ok) return { deployments, pods: deployments, services: deployments };
  const controller = findController(deployments.value);
  if (!controller) return { deployments, pods: read([]), services: read([]) };

  const { namespace } = controller.metadata;
  const labelSelector = Object.entries(controller.spec.selector.matchLabels)
    .map(([key, value]) => `${key}=${value}`)
    .join(',');
  const [pods, services] = await Promise.all([
    api.list(pathOf('pods', { namespace }), KINDS.pods.schema, { query: { labelSelector } }),
    api.list(pathOf('services', { namespace }), KINDS.services.schema),
  ]);
  return { deployments, pods, services };
}

async function readCustomResources(
  api: Api,
): Promise<Pick<Lists, 'crds' | 'nodePools' | 'nodeClaims' | 'nodeClasses'>> {
  const crds = await readCrds(api);

  async function list<K extends Kind>(kind: K): Promise<Read<ObjectOf<K>[]>> {
    if (!crds.ok) return crds;
    const crd = crds.value.find((one) => nameOf(one) === resourceOf(kind));
    // The storage version is the one least likely to call the conversion webhook, which may be what is broken.
    const version = crd?.spec.versions.find(({ storage }) => storage)?.name;
    return version ? api.list(pathOf(kind, { version }), KINDS[kind].schema) : read([]);
  }

  const [nodePools, nodeClaims, nodeClasses] = await Promise.all([
    list('nodePools'),
    list('nodeClaims'),
    list('nodeClasses'),
  ]);
  return { crds, nodePools, nodeClaims, nodeClasses };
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
