import { claim, clusterWith, condition } from '../../../support/cluster.ts';
import { repeated } from '../../../support/log-lines.ts';
import { ago, controller, nodeClaim } from '../../../support/objects.ts';
import { testRule } from '../../../support/rule-tester.ts';

const immutable = repeated(
  'removing termination finalizer, NodeClaim.karpenter.sh "old" is invalid: spec: Invalid value: "object": spec is immutable',
);
const deleted = { deletionTimestamp: ago(40) };

testRule('nodeclaim-finalizer-stuck', {
  finds: {
    'the update bug of 1.0.1': {
      objects: [...controller('1.0.1'), nodeClaim('old', deleted)],
      log: immutable,
      says: ['fixed in 1.0.4'],
      runs: ['--version 1.0.14', 'old --type=json'],
    },
    'an instance that never finishes terminating': {
      objects: clusterWith(claim('old', [condition('InstanceTerminating', 'True', '', '', 35)], deleted)),
      neverRuns: ['helm'],
    },
  },
  spares: { 'a NodeClaim that has gone': { objects: clusterWith(), log: immutable } },
});
