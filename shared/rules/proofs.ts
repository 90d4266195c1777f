/** What the cluster can show for or against an error. Each gives a sentence, or undefined if it does not hold. */
import { findController, runningReplicas } from '../karpenter/controller.ts';
import {
  conditionOf,
  type NodeClaim,
  type NodeClass,
  nameOf,
  type PendingPod,
  trueSince,
} from '../snapshot/objects.ts';
import { itemsIfRead } from '../snapshot/read.ts';
import { plural } from '../text.ts';
import { minutes, parseTime, readableTime } from '../time.ts';
import { poolOfClaim, workloadOf } from './context.ts';
import type { Case } from './error-rule.ts';
import { installOf, type Scene } from './rule.ts';

type Proof = (subject: Case, scene: Scene) => string | undefined;

export const anyOf =
  (...proofs: Proof[]): Proof =>
  (subject, scene) =>
    proofs.map((proof) => proof(subject, scene)).find(Boolean);

/** Undefined where neither its pods nor the Deployment's status can say. */
export function readyReplicas({ state }: Scene): number | undefined {
  const deployment = findController(itemsIfRead(state.deployments));
  const pods = itemsIfRead(state.pods);
  if (pods.length > 0) return runningReplicas(pods).filter(({ ready }) => ready).length;
  const hasStatus = deployment && deployment.status.readyReplicas + deployment.status.conditions.length > 0;
  return hasStatus || state.pods.ok ? deployment?.status.readyReplicas : undefined;
}

export const controllerDown: Proof = (_, scene) =>
  installOf(scene) && readyReplicas(scene) === 0 ? 'No replica of the controller is ready.' : undefined;

/** A crash-looping pod is ready for a moment at each try, so it must have stayed up. */
export const controllerRecovered: Proof = ({ last }, { state, at }) => {
  const lasted = runningReplicas(itemsIfRead(state.pods)).some(
    ({ ready, startedAt = 0 }) => ready && last !== undefined && startedAt > last && at - startedAt >= minutes(2),
  );
  return lasted ? 'the controller has since started, and stayed ready' : undefined;
};

export const controllerRestarted: Proof = ({ first = 0 }, { state }) => {
  const crashed = itemsIfRead(state.pods).flatMap((pod) =>
    pod.status.containerStatuses
      .filter(({ lastState }) => (parseTime(lastState.terminated?.finishedAt) ?? -1) >= first - minutes(1))
      .map(({ restartCount }) => `Pod ${nameOf(pod)} has restarted ${plural(restartCount, 'time')}.`),
  );
  return crashed[0];
};

/** How many endpoints of the controller's Service are ready, if they were read. */
export function readyEndpoints(scene: Scene): number | undefined {
  const service = installOf(scene)?.service;
  const slices = itemsIfRead(scene.state.endpointSlices).filter(
    ({ metadata }) => metadata.labels['kubernetes.io/service-name'] === service,
  );
  return slices.length > 0
    ? slices.flatMap(({ endpoints }) => endpoints).filter(({ conditions }) => conditions.ready).length
    : undefined;
}

export const poolOf = (claim: NodeClaim): string =>
  claim.metadata.labels['karpenter.sh/nodepool'] ?? poolOfClaim(nameOf(claim));

/** A NodeClaim of the same NodePool got this far after the last error. */
export const claimReached =
  (condition: 'Launched' | 'Registered'): Proof =>
  ({ clues: { nodePool = [] }, last = Number.POSITIVE_INFINITY }, { state }) => {
    const later = itemsIfRead(state.nodeClaims).filter((claim) => (trueSince(claim, condition) ?? 0) > last);
    const all = nodePool.length > 0 && nodePool.every((pool) => later.some((claim) => poolOf(claim) === pool));
    return all ? `a NodeClaim of the same NodePool has ${condition.toLowerCase()} since` : undefined;
  };

export const launchedSince = claimReached('Launched');

/** The unschedulable pods of the workloads that the error names, or all of them if it names none. */
export const waitingPods = ({ clues: { workload } }: Case, { state }: Scene): PendingPod[] =>
  itemsIfRead(state.pendingPods).filter(
    ({ metadata: { namespace, name } }) => !workload || workload.includes(workloadOf(`${namespace}/${name}`)),
  );

export const podsWaiting: Proof = (subject, scene) => {
  // A pod that came after the error has not been kept waiting by it.
  const waited = waitingPods(subject, scene).filter(
    (pod) =>
      (parseTime(conditionOf(pod, 'PodScheduled')?.lastTransitionTime ?? pod.metadata.creationTimestamp) ?? 0) <=
      (subject.last ?? scene.at),
  );
  return waited.length > 0 ? `${plural(waited.length, 'pod')} cannot be scheduled.` : undefined;
};

export const noPodWaiting: Proof = (subject, scene) =>
  scene.state.pendingPods.ok && waitingPods(subject, scene).length === 0
    ? 'no pod is waiting for a node any more'
    : undefined;

/** The EC2NodeClasses that the error names, directly or through a NodePool. */
export function classesOf({ nodeClass = [], nodePool = [] }: Case['clues'], { state }: Scene): NodeClass[] {
  const referred = itemsIfRead(state.nodePools)
    .filter((pool) => nodePool.includes(nameOf(pool)))
    .map(({ spec }) => spec.template.spec.nodeClassRef?.name);
  return itemsIfRead(state.nodeClasses).filter((one) => [...nodeClass, ...referred].includes(nameOf(one)));
}

export const classNotReady: Proof = ({ clues: { nodeClass } }, scene) => {
  const unready = classesOf({ nodeClass }, scene).find((one) =>
    ['False', 'Unknown'].includes(conditionOf(one, 'Ready')?.status ?? ''),
  );
  return unready && `EC2NodeClass ${nameOf(unready)} is not ready.`;
};

/** The condition has come true since the last error. One that was true all along can hide a failing refresh. */
export const classMended =
  (condition: string): Proof =>
  ({ clues, last = Number.POSITIVE_INFINITY }, scene) => {
    const times = classesOf(clues, scene).map((one) => trueSince(one, condition) ?? 0);
    return times.length > 0 && Math.min(...times) > last
      ? `${condition} has been true since ${readableTime(Math.max(...times))}`
      : undefined;
  };

/** For a condition that Karpenter sets false whenever the lookup finds nothing. */
export const classesHave =
  (condition: string): Proof =>
  ({ clues }, scene) => {
    const named = classesOf(clues, scene);
    const classes = named.length > 0 ? named : itemsIfRead(scene.state.nodeClasses);
    return classes.length > 0 && classes.every((one) => trueSince(one, condition) !== undefined)
      ? `${condition} is true`
      : undefined;
  };
