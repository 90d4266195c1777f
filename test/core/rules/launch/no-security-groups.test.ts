import { clusterWith, condition, nodeClass } from '../../../support/cluster.ts';
import { classErrors, repeated } from '../../../support/log-lines.ts';
import { testRule } from '../../../support/rule-tester.ts';

testRule('no-security-groups', {
  finds: {
    'a class that no NodePool uses, as a warning': {
      objects: clusterWith(
        nodeClass('spare', { failing: [condition('SecurityGroupsReady', 'False', 'SecurityGroupsNotFound')] }),
      ),
      severity: 'warning',
    },
    'the error of an old release': {
      log: repeated('no security groups exist given constraints'),
      confidence: 'suspected',
    },
  },
  spares: {
    'a class that has them now': {
      objects: clusterWith(),
      log: classErrors('no security groups are present in the status'),
    },
  },
});
