import {
  brokenClass,
  clusterWith,
  condition,
  pool,
  poolWithRegistration,
  unregistered,
} from '../../../support/cluster.ts';
import { HALF_AN_HOUR, linesAt } from '../../../support/log-lines.ts';
import { testRule } from '../../../support/rule-tester.ts';

const ignored = linesAt(HALF_AN_HOUR, 'ignoring nodepool, not ready', { NodePool: { name: 'general' } });

testRule('nodeclass-not-ready', {
  finds: {
    'a class that does not exist': {
      objects: clusterWith(
        pool('gpu', { nodeClass: 'gone', failing: [condition('NodeClassReady', 'False', 'NodeClassNotFound')] }),
      ),
      severity: 'warning',
      says: ['EC2NodeClass gone does not exist'],
    },
    'the condition that no other rule knows': {
      objects: clusterWith(...brokenClass('WidgetsReady', 'WidgetsNotFound')),
      log: ignored,
      severity: 'critical',
      says: ['WidgetsNotFound'],
    },
  },
  spares: {
    'a NodePool that is ready again': { objects: clusterWith(), log: ignored },
    'a NodePool that has not launched a node yet': {
      objects: clusterWith(
        poolWithRegistration('Unknown', 'AwaitingReconciliation', 600, 'object is awaiting reconciliation'),
      ),
    },
    'a NodeClaim that has not registered yet': { objects: clusterWith(unregistered(8)) },
  },
});
