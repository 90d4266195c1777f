import { claim, clusterWith, condition, event, pendingPod, pool, runningPod } from '../../support/cluster.ts';
import { HALF_AN_HOUR, linesAt, podErrors, repeated } from '../../support/log-lines.ts';
import { ago, nodeClaim } from '../../support/objects.ts';
import { testRule } from '../../support/rule-tester.ts';

const overLimit = podErrors(
  'all available instance types exceed limits for nodepool (NodePool=general); did not tolerate taint (taint=gpu=true:NoSchedule)',
);
const TYPO =
  'incompatible requirements, label "taem" does not have known values; all available instance types exceed limits for nodepool (NodePool=general)';
const using = (cpu) =>
  pool('general', { limits: { cpu: '1k', memory: '4000Gi' }, resources: { cpu, memory: '100Gi' } });

testRule('nodepool-limits-exceeded', {
  finds: {
    'the NodePool and its usage': {
      objects: clusterWith(using('998'), pendingPod()),
      log: overLimit,
      says: ['NodePool general is at its limits: cpu 998 of 1k', 'apps/web'],
    },
  },
  spares: {
    'the same words from a NodePool that is nearly empty': {
      objects: clusterWith(using('8000m'), pendingPod()),
      log: overLimit,
    },
    'a full NodePool beside one that the pod came closer to': {
      objects: clusterWith(using('998'), pendingPod()),
      log: podErrors(TYPO),
    },
    'a full NodePool for which no pod waits': { objects: clusterWith(using('998')), log: overLimit },
  },
});

const NO_LABEL =
  'incompatible with nodepool "general", incompatible requirements, label "team" does not have known values';

testRule('pod-unschedulable', {
  finds: {
    'the workload and the label': {
      objects: clusterWith(pendingPod()),
      log: podErrors(NO_LABEL),
      says: ['apps/web', 'the label team'],
    },
    "it from Karpenter's events, with no log": {
      objects: clusterWith(
        pendingPod(),
        event(pendingPod(), 'FailedScheduling', 'Failed to schedule pod, did not tolerate gpu=true:NoSchedule'),
      ),
      says: ['the taint gpu'],
    },
    'the reason of the NodePool that came closest': {
      objects: clusterWith(pendingPod()),
      log: podErrors(
        'did not tolerate taint (taint=gpu=true:NoSchedule); no instance type has enough resources, requirements=…',
      ),
      says: ['request more than any instance type'],
      neverSays: ['the taint gpu', 'toleration'],
    },
    'a full NodePool only as one that was not tested': {
      objects: clusterWith(using('998'), pendingPod()),
      log: podErrors(TYPO),
      says: ['the label taem', 'NodePool general is at its limits, and was not tested'],
    },
    'no reason where it knows none': {
      objects: clusterWith(pendingPod()),
      log: podErrors('allocating widgets, none is left'),
      says: ['Its reason is in the evidence'],
      neverSays: ['add a NodePool'],
    },
  },
  spares: {
    'a pod that another autoscaler has placed': {
      objects: clusterWith(pendingPod('other-55487bc978-x2m8q')),
      log: podErrors(NO_LABEL),
    },
    'a pod that is meant for a node group': {
      objects: clusterWith(pendingPod()),
      log: podErrors('incompatible requirements, label "eks.amazonaws.com/nodegroup" does not have known values'),
    },
    'an event from an hour ago': {
      objects: clusterWith(
        pendingPod(),
        event(pendingPod(), 'FailedScheduling', `Failed to schedule pod, ${NO_LABEL}`, { from: 90, to: 50 }),
      ),
    },
  },
});

const unsynced = (minutes) => linesAt(minutes, 'cluster is waiting on sync for extended duration');

testRule('cluster-state-stuck', {
  finds: {
    'a wait that goes on while pods do': {
      objects: clusterWith(pendingPod()),
      log: unsynced(HALF_AN_HOUR),
      severity: 'critical',
    },
    'the object that is gone': {
      log: repeated('tracking volume usage, PersistentVolume "pv-1" not found'),
      confidence: 'suspected',
      says: ['pv-1'],
    },
    'nothing to fire in a few short waits': { log: unsynced([8, 4, 1]), confidence: 'suspected', status: 'pending' },
  },
  spares: {
    'a controller that is creating NodeClaims': {
      objects: clusterWith(nodeClaim('general-new', { creationTimestamp: ago(1) })),
      log: unsynced(HALF_AN_HOUR),
    },
  },
});

const budget = {
  apiVersion: 'policy/v1',
  kind: 'PodDisruptionBudget',
  metadata: { name: 'db', namespace: 'apps' },
  spec: { selector: { matchLabels: { app: 'db' } } },
  status: { disruptionsAllowed: 0, expectedPods: 1 },
};
const draining = (minutes, annotations) =>
  claim('general-old', [condition('Drained', 'Unknown', 'Draining')], { deletionTimestamp: ago(minutes), annotations });
const podOnIt = (metadata) => ({
  ...runningPod(),
  metadata: { name: 'last-0', namespace: 'apps', ...metadata },
  spec: { nodeName: 'node-general-old' },
});

testRule('drain-blocked', {
  finds: {
    'the node and the budget, with no log': {
      objects: clusterWith(draining(90), budget, podOnIt({ labels: { app: 'db' } })),
      says: ['apps/db'],
      runs: ['spec.nodeName=node-general-old'],
    },
    'the do-not-disrupt pod, and no budget of other pods': {
      objects: clusterWith(draining(90), budget, podOnIt({ annotations: { 'karpenter.sh/do-not-disrupt': 'true' } })),
      says: ['apps/last-0'],
      neverSays: ['apps/db'],
    },
    'a drain within its terminationGracePeriod, as a note': {
      objects: clusterWith(draining(90, { 'karpenter.sh/nodeclaim-termination-timestamp': ago(-600) })),
      severity: 'info',
    },
  },
  spares: {
    'a drain of ten minutes': {
      objects: clusterWith(
        draining(10),
        budget,
        event(draining(10), 'FailedDraining', 'Failed to drain node, 4 pods are waiting to be evicted'),
      ),
    },
  },
});
