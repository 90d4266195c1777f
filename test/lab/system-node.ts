/** The node that the controller runs on, and its kubelet, which runs one controller pod at a time. */
import { setTimeout as sleep } from 'node:timers/promises';
import { minutes, seconds } from '../../shared/base/time.ts';
import { REGION } from '../support/servers/aws.ts';
import { startKubelet } from '../support/servers/kubelet.ts';
import { SUBNETS } from './aws/catalog.ts';
import { startContainer } from './container.ts';
import { POD_IP } from './isolation.ts';
import { finishDeleting } from './kubelets.ts';
import { repeat } from './loops.ts';
import { leaseFor, nodeFor, nodeStatus, podStatus, timestamp } from './node-objects.ts';

export const SYSTEM_NODE = `ip-192-0-2-9.${REGION}.compute.internal`;
export const SYSTEM_TAINT = { key: 'CriticalAddonsOnly', effect: 'NoSchedule' };

const INSTANCE = {
  id: 'i-0123456789abcdef0',
  type: 'm5.large',
  subnet: SUBNETS[0],
  hostname: SYSTEM_NODE,
  address: '127.0.0.1',
  userData: '--node-labels=eks.amazonaws.com/nodegroup=system',
};
const PROBES_EVERY = seconds(5);
const KILLED_AFTER = seconds(20);

/** The kubelet restarts at once the first time, and forgets the failures after ten minutes without one. */
const backOffAfter = (failures) => (failures < 2 ? 0 : Math.min(seconds(10) * 2 ** (failures - 2), minutes(5)));

const pause = (span, signal) => sleep(span, undefined, { signal }).catch(() => {});

const passesProbe = () =>
  fetch(`http://${POD_IP}:8081/readyz`, { signal: AbortSignal.timeout(seconds(30)) }).then(
    ({ ok }) => ok,
    () => false,
  );

export async function startSystemNode(kubernetes, awsCertificate) {
  const logServer = await startKubelet(kubernetes, SYSTEM_NODE);
  const node = nodeFor(INSTANCE);
  node.spec.taints = [SYSTEM_TAINT];
  const registered = await kubernetes.apply({ ...node, status: nodeStatus(INSTANCE, true, kubernetes.version) });

  const systemNode = {
    /** Every run of a controller so far, with its log. */
    containers: [],
    /** While this is set, the kernel kills the controller soon after each start. */
    outOfMemory: false,
  };

  async function report(pod, container) {
    const current = await kubernetes.get(pod);
    const addresses = { podIP: POD_IP, podIPs: [{ ip: POD_IP }] };
    await kubernetes.patchStatus(pod, { ...podStatus(current, container), ...addresses });
  }

  /** Probes a container until it ends, and returns its last state. */
  async function supervise(container, onReadiness, signal) {
    const terminate = () => container.kill('SIGTERM');
    signal.addEventListener('abort', terminate);
    let [ready, reason] = [undefined, undefined];
    const probes = repeat(PROBES_EVERY, async () => {
      if (systemNode.outOfMemory && Date.now() - container.startedAt >= KILLED_AFTER) {
        reason = 'OOMKilled';
        container.kill('SIGKILL');
      }
      const passes = await passesProbe();
      if (passes !== ready) await onReadiness(passes);
      ready = passes;
    });
    const exitCode = await container.ended;
    await probes.stop();
    signal.removeEventListener('abort', terminate);
    reason ??= exitCode === 0 ? 'Completed' : 'Error';
    return { terminated: { exitCode, reason, startedAt: timestamp(container.startedAt), finishedAt: timestamp() } };
  }

  async function runPod(pod, signal) {
    let [lastState, failures] = [{}, 0];
    for (let restartCount = 0; !signal.aborted; restartCount++) {
      const container = await startContainer(kubernetes, pod, awsCertificate);
      systemNode.containers.push(container);
      Object.assign(logServer, { previous: logServer.current, current: container.lines });
      const common = { restartCount, containerID: `containerd://${container.id}` };
      const state = { running: { startedAt: timestamp(container.startedAt) } };
      lastState = await supervise(container, (ready) => report(pod, { ...common, ready, state, lastState }), signal);

      failures = Date.now() - container.startedAt > minutes(10) ? 1 : failures + 1;
      if (signal.aborted || backOffAfter(failures) === 0) continue;
      const message = `back-off ${backOffAfter(failures) / 1000}s restarting failed container=controller pod=${container.pod}`;
      await report(pod, {
        ...common,
        ready: false,
        state: { waiting: { reason: 'CrashLoopBackOff', message } },
        lastState,
      });
      await pause(backOffAfter(failures), signal);
    }
  }

  let running;
  async function stopPod() {
    running?.stopping.abort();
    await running?.ended;
    running = undefined;
  }

  const loops = [
    repeat(seconds(10), () => kubernetes.apply(leaseFor(registered), 'kubelet')),
    repeat(seconds(4), async () => {
      const pods = await kubernetes.list(`/api/v1/pods?fieldSelector=spec.nodeName=${SYSTEM_NODE}`);
      const wanted = pods.filter(({ metadata }) => !metadata.deletionTimestamp);
      if (!wanted.some(({ metadata }) => metadata.uid === running?.uid)) await stopPod();
      for (const pod of pods) if (!wanted.includes(pod)) await finishDeleting(kubernetes, pod);
      if (running || wanted.length === 0) return;

      const [pod, stopping] = [{ ...wanted[0], apiVersion: 'v1', kind: 'Pod' }, new AbortController()];
      running = { uid: pod.metadata.uid, stopping, ended: runPod(pod, stopping.signal) };
    }),
  ];

  return Object.assign(systemNode, {
    async stop() {
      await Promise.all(loops.map(({ stop }) => stop()));
      await stopPod();
      await logServer.stop();
    },
  });
}
