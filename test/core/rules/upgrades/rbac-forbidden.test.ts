import { clusterWith } from '../../../support/cluster.ts';
import { repeated } from '../../../support/log-lines.ts';
import { testRule } from '../../../support/rule-tester.ts';

testRule('rbac-forbidden', {
  finds: {
    'the verb and resource': {
      objects: clusterWith(),
      log: repeated(
        'volumeattachments.storage.k8s.io is forbidden: User "system:serviceaccount:karpenter:karpenter" cannot list resource "volumeattachments" in API group "storage.k8s.io" at the cluster scope',
      ),
      confidence: 'suspected',
      severity: 'critical',
      says: ['is not allowed to list volumeattachments'],
      runs: ['--version 1.14.1'],
    },
  },
  spares: {
    'a namespace that is being deleted': {
      log: repeated(
        'events "x" is forbidden: unable to create new content in namespace apps because it is being terminated',
      ),
    },
  },
});
