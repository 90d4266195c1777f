import { clusterWith, pool } from '../../../support/cluster.ts';
import { dumpedCrds } from '../../../support/crds.ts';
import { appliedAt, controller } from '../../../support/objects.ts';
import { testRule } from '../../../support/rule-tester.ts';

testRule('managed-fields-stale', {
  finds: {
    'an applied NodePool': {
      objects: clusterWith(pool('old', appliedAt('v1beta1'))),
      confidence: 'latent',
      runs: ['patch nodepools.karpenter.sh/old'],
    },
  },
  spares: {
    'a version that the CRD still has': {
      objects: [...controller('1.0.8'), ...dumpedCrds('1.0.2'), pool('old', appliedAt('v1beta1'))],
    },
  },
});
