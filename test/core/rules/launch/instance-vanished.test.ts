import { clusterWith, joined } from '../../../support/cluster.ts';
import { linesAt } from '../../../support/log-lines.ts';
import { testRule } from '../../../support/rule-tester.ts';

const claimFields = (level) => ({
  level,
  NodeClaim: { name: 'general-x2m8q' },
  'provider-id': 'aws:///us-west-2a/i-0123456789abcdef0',
});
const collected = (minutes) =>
  linesAt(minutes, 'garbage collecting nodeclaim with no cloudprovider representation', claimFields('DEBUG'));
const terminated = (minutes, fields) =>
  linesAt(minutes, 'initiating delete from interruption message', {
    level: 'INFO',
    messageKind: 'instance_terminated',
    NodeClaim: { name: 'general-x2m8q' },
    ...fields,
  });

testRule('instance-vanished', {
  finds: {
    'instances that vanish one after another, without blaming the node role': {
      log: [...terminated([7, 4, 1]), ...linesAt([7, 4, 1], 'deleted nodeclaim', claimFields('INFO'))],
      confidence: 'suspected',
      says: ['KMS'],
      runs: ['Name=tag:karpenter.sh/nodepool,Values=general'],
    },
    'only a pending finding for three at one moment': {
      log: terminated([3, 3, 3]),
      confidence: 'suspected',
      status: 'pending',
    },
  },
  spares: {
    'a NodePool whose nodes join': { objects: clusterWith(joined(0)), log: terminated([7, 4, 1]) },
    'instances that had become nodes': { log: terminated([7, 4, 1], { Node: { name: 'ip-192-0-2-1' } }) },
    'reclaimed spot nodes at debug level': { objects: clusterWith(), log: collected([7, 4, 1]) },
  },
});
