/** Stands in for the kubelet of every instance, and for the cloud controller manager. No workload really runs. */
import { seconds } from '../../shared/base/time.ts';
import { stateOf } from './aws/ec2.ts';
import { repeat } from './loops.ts';
import { leaseFor, nodeFor, nodeStatus, podStatus, readyCondition, timestamp } from './node-objects.ts';

const BOOTS_IN = seconds(25);
const READY_IN = seconds(35);
const AGENT_READY_IN = seconds(45);
const RENEWS_EVERY = seconds(10);

/** A startup taint, which the network agent takes off a node once it runs there. */
export const AGENT_TAINT = { key: 'node.cilium.io/agent-not-ready', value: 'true', effect: 'NoExecute' };

export const finishDeleting = (kubernetes, { metadata: { namespace, name } }) =>
  kubernetes.request('DELETE', `/api/v1/namespaces/${namespace}/pods/${name}?gracePeriodSeconds=0`);

export function startKubelets(kubernetes, ec2) {
  const renewedAt = new Map();
  /** The instances whose network has come up. The switches below hold back only those that have not got so far. */
  const networked = new Set();
  const kubelets = {
    canJoin: true,
    networkComesUp: true,
    agentStarts: true,
    /** The names of the nodes whose kubelet has stopped. */
    stopped: new Set(),
  };

  async function tendPod(pod, nodeReady) {
    if (pod.metadata.deletionTimestamp) return finishDeleting(kubernetes, pod);
    if (!nodeReady || readyCondition(pod)?.status === 'True') return;
    const running = { ready: true, restartCount: 0, state: { running: { startedAt: timestamp() } } };
    await kubernetes.patchStatus({ ...pod, apiVersion: 'v1', kind: 'Pod' }, podStatus(pod, running));
  }

  async function tend(instance, node, pods) {
    const age = Date.now() - instance.launchedAt;
    const own = nodeFor(instance);
    const joined = renewedAt.has(instance.id);
    if (stateOf(instance) === 'terminated' && node && readyCondition(node)?.status !== 'True')
      return node.metadata.deletionTimestamp ? undefined : kubernetes.remove(own);
    if (stateOf(instance) !== 'running' || age < BOOTS_IN || kubelets.stopped.has(instance.hostname)) return;
    if (joined ? !node : !kubelets.canJoin) return;

    // Before 0.28, Karpenter has made the Node already.
    const registered = node ?? (await kubernetes.request('POST', '/api/v1/nodes', own));
    if (node && !joined) await kubernetes.patch(own, { metadata: own.metadata });
    if (!joined || Date.now() - renewedAt.get(instance.id) >= RENEWS_EVERY) {
      await kubernetes.apply(leaseFor(registered), 'kubelet');
      renewedAt.set(instance.id, Date.now());
    }

    if (joined && age >= READY_IN && kubelets.networkComesUp) networked.add(instance.id);
    const ready = networked.has(instance.id);
    if (!node || readyCondition(node)?.status !== (ready ? 'True' : 'False'))
      return kubernetes.patchStatus(own, nodeStatus(instance, ready, kubernetes.version));

    const { taints = [] } = node.spec;
    if (age >= AGENT_READY_IN && kubelets.agentStarts && taints.some(({ key }) => key === AGENT_TAINT.key)) {
      await kubernetes.patch(own, {
        metadata: { resourceVersion: node.metadata.resourceVersion },
        spec: { taints: taints.filter(({ key }) => key !== AGENT_TAINT.key) },
      });
    }
    for (const pod of pods) await tendPod(pod, ready);
  }

  const { stop } = repeat(seconds(4), async () => {
    const [nodes, pods] = await Promise.all(['nodes', 'pods'].map((kind) => kubernetes.list(`/api/v1/${kind}`)));
    await Promise.all(
      [...ec2.instances.values()].map((instance) =>
        tend(
          instance,
          nodes.find(({ metadata }) => metadata.name === instance.hostname),
          pods.filter(({ spec }) => spec.nodeName === instance.hostname),
        ),
      ),
    );
  });
  return Object.assign(kubelets, { stop });
}
