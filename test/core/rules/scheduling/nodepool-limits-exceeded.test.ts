import { clusterWith, pendingPod, pool } from '../../../support/cluster.ts';
import { podErrors } from '../../../support/log-lines.ts';
import { testRule } from '../../../support/rule-tester.ts';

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
    'the same error from a NodePool that is nearly empty': {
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
