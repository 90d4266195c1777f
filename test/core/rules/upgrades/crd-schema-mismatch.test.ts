import { classErrors, repeated } from '../../../support/log-lines.ts';
import { testRule } from '../../../support/rule-tester.ts';

testRule('crd-schema-mismatch', {
  finds: {
    'the object and the field': {
      log: classErrors('EC2NodeClass.karpenter.k8s.aws "gpu" is invalid: spec.amiSelectorTerms: Required value'),
      confidence: 'suspected',
      says: ['EC2NodeClass gpu', 'spec.amiSelectorTerms'],
    },
  },
  spares: {
    "another kind's invalid object": { log: repeated('Node "ip-192-0-2-1" is invalid: spec.taints: Duplicate value') },
  },
});
