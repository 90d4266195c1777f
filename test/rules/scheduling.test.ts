import { claim, clusterWith, condition, event, pendingPod, pool } from '../support/cluster.ts';
import { HALF_AN_HOUR, linesAt, podErrors, repeated } from '../support/log-lines.ts';
import { ago, nodeClaim } from '../support/objects.ts';
import { testRule } from '../support/rule-tester.ts';

const overLimit = podErrors(
  'all available instance types exceed limits for nodepool (NodePool=general); did not tolerate taint (taint=gpu=true:NoSchedule)',
);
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
  },
  spares: {
    'a pod that another autoscaler has placed': {
      objects: clusterWith(pendingPod('other-55487bc978-x2m8q')),
      log: podErrors(NO_LABEL),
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
  status: { disruptionsAllowed: 0, expectedPods: 1 },
};
const draining = (minutes) =>
  claim('general-old', [condition('Drained', 'Unknown', 'Draining')], { deletionTimestamp: ago(minutes) });

testRule('drain-blocked', {
  finds: {
    'the node and the budget, with no log': {
      objects: clusterWith(draining(90), budget),
      says: ['apps/db'],
      runs: ['spec.nodeName=node-general-old'],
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
