import { clusterWith, pendingPod } from '../../../support/cluster.ts';
import { HALF_AN_HOUR, linesAt, repeated } from '../../../support/log-lines.ts';
import { ago, nodeClaim } from '../../../support/objects.ts';
import { testRule } from '../../../support/rule-tester.ts';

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
    'only a pending finding for a few short waits': {
      log: unsynced([8, 4, 1]),
      confidence: 'suspected',
      status: 'pending',
    },
  },
  spares: {
    'a controller that is creating NodeClaims': {
      objects: clusterWith(nodeClaim('general-new', { creationTimestamp: ago(1) })),
      log: unsynced(HALF_AN_HOUR),
    },
  },
});
