/** The Node that a kubelet registers for an instance, from the instance's user data. */
import { parse } from 'yaml';
import { iso } from '../../shared/base/time.ts';
import { REGION } from '../support/servers/aws.ts';
import { INSTANCE_TYPES } from './aws/catalog.ts';

/** Kubernetes keeps most times to the second. */
export const timestamp = (at = Date.now()) => iso(at).replace(/\.\d+/, '');

function labelsIn(userData) {
  const [, labels = ''] = /--node-labels="?([^\s"']+)/.exec(userData) ?? [];
  return Object.fromEntries(labels.split(',').map((label) => label.split('=')));
}

/** AL2023's user data has a NodeConfig. The releases that the lab runs on AL2 make and taint the Node themselves. */
function taintsIn(userData) {
  const [nodeConfig] = /^apiVersion: node\.eks\.aws.*?(?=^--)/ms.exec(userData) ?? [];
  return nodeConfig && parse(nodeConfig).spec.kubelet.config.registerWithTaints;
}

export function nodeFor({ id, type, subnet, hostname, userData }) {
  const labels = {
    'kubernetes.io/arch': 'amd64',
    'kubernetes.io/os': 'linux',
    'kubernetes.io/hostname': hostname,
    'node.kubernetes.io/instance-type': type,
    'topology.kubernetes.io/region': REGION,
    'topology.kubernetes.io/zone': subnet.availabilityZone,
    ...labelsIn(userData),
  };
  return {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name: hostname, labels },
    spec: { providerID: `aws:///${subnet.availabilityZone}/${id}`, taints: taintsIn(userData) },
  };
}

const READINESS = {
  true: { status: 'True', reason: 'KubeletReady', message: 'kubelet is posting ready status' },
  false: {
    status: 'False',
    reason: 'KubeletNotReady',
    message:
      'container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady message:Network plugin returns error: cni plugin not initialized',
  },
};

export function nodeStatus({ type, address }, ready, version) {
  const { cpus, gibibytes, interfaces, addresses } = INSTANCE_TYPES[type];
  const mebibytes = Math.floor(gibibytes * 1024 * 0.95);
  const rest = { pods: String(interfaces * (addresses - 1) + 2), 'ephemeral-storage': '20Gi' };
  return {
    capacity: { cpu: String(cpus), memory: `${mebibytes}Mi`, ...rest },
    allocatable: { cpu: `${cpus * 1000 - 70}m`, memory: `${mebibytes - 700}Mi`, ...rest },
    addresses: [{ type: 'InternalIP', address }],
    nodeInfo: { kubeletVersion: `v${version}`, architecture: 'amd64', operatingSystem: 'linux' },
    conditions: [
      { type: 'Ready', ...READINESS[ready], lastHeartbeatTime: timestamp(), lastTransitionTime: timestamp() },
    ],
  };
}

/** Karpenter 0.37 and 1.0 delete a node's Lease if it has no owner. */
export const leaseFor = ({ metadata: { name, uid } }) => ({
  apiVersion: 'coordination.k8s.io/v1',
  kind: 'Lease',
  metadata: { name, namespace: 'kube-node-lease', ownerReferences: [{ apiVersion: 'v1', kind: 'Node', name, uid }] },
  spec: { holderIdentity: name, leaseDurationSeconds: 40, renewTime: iso(Date.now()).replace('Z', '000Z') },
});

export const readyCondition = (object) => object.status?.conditions?.find(({ type }) => type === 'Ready');

/** The status of a pod whose containers are all in this state. A condition keeps its time until it changes. */
export function podStatus({ spec, status: before }, container) {
  const condition = (type, holds) =>
    before.conditions?.find((one) => one.type === type && (one.status === 'True') === holds) ?? {
      type,
      status: holds ? 'True' : 'False',
      reason: holds ? undefined : 'ContainersNotReady',
      lastTransitionTime: timestamp(),
    };
  return {
    phase: 'Running',
    startTime: before.startTime ?? timestamp(),
    conditions: [
      condition('Ready', container.ready),
      condition('ContainersReady', container.ready),
      condition('PodScheduled', true),
    ],
    containerStatuses: spec.containers.map(({ name, image }) => ({ name, image, imageID: '', ...container })),
  };
}
