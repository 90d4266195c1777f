import { clusterWith } from '../../../support/cluster.ts';
import { repeated } from '../../../support/log-lines.ts';
import { controller } from '../../../support/objects.ts';
import { testRule } from '../../../support/rule-tester.ts';

const unconvertible = repeated(
  'failed to list *v1.NodeClaim: request to convert CR from an invalid group/version: karpenter.sh/v1beta1',
);

testRule('crd-stored-version', {
  finds: {
    'objects left at v1beta1': {
      objects: controller('1.1.0'),
      log: unconvertible,
      confidence: 'suspected',
      runs: ['--version 1.0.14'],
      neverRuns: ['patch'],
    },
  },
  spares: { 'a cluster whose lists work again': { objects: clusterWith(), log: unconvertible } },
});
