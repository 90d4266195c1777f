import { clusterWith, crashing, pool } from '../../../support/cluster.ts';
import { controller } from '../../../support/objects.ts';
import { testRule } from '../../../support/rule-tester.ts';

const annotated = pool('tuned', {
  annotations: { 'compatibility.karpenter.sh/v1beta1-kubelet-conversion': '{"maxPods":40}' },
});

testRule('kubelet-compat-annotation', {
  finds: {
    'the cause of a crash loop on 1.1': {
      objects: [...controller('1.1.0'), crashing('Error', '1.1.0'), annotated],
      severity: 'critical',
      runs: ['annotate nodepools.v1.karpenter.sh tuned'],
    },
    'settings that 1.6 ignores': { objects: clusterWith(annotated), severity: 'warning', says: ['ignores'] },
    "the NodePools in Go's fatal line": {
      log: [
        '2026/12/01 09:58:00 The kubelet compatibility annotation, compatibility.karpenter.sh/v1beta1-kubelet-conversion, is not supported on Karpenter v1.1+. The following NodePools still have the compatibility annotation: a, b',
      ],
      confidence: 'suspected',
      says: ['NodePool a and b'],
    },
  },
  spares: { '1.0, which honours it': { objects: [...controller('1.0.8'), annotated], outcome: 'not-applicable' } },
});
