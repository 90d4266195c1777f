import { brokenClass, clusterWith } from '../../../support/cluster.ts';
import { launchErrors } from '../../../support/log-lines.ts';
import { testRule } from '../../../support/rule-tester.ts';

testRule('no-subnets', {
  finds: {
    'the class and its selector, with no log': {
      objects: clusterWith(...brokenClass('SubnetsReady', 'SubnetsNotFound')),
      severity: 'critical',
      says: ['EC2NodeClass default', 'karpenter.sh/discovery=prod'],
    },
  },
  spares: { 'a class that has its subnets now': { objects: clusterWith(), log: launchErrors('no subnets found') } },
});
