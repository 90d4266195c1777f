import { clusterWith, crashing } from '../../../support/cluster.ts';
import { dumpedCrds } from '../../../support/crds.ts';
import { crashLog } from '../../../support/log-lines.ts';
import { ago, controller } from '../../../support/objects.ts';
import { testRule } from '../../../support/rule-tester.ts';

const noKind = (minutes) =>
  crashLog('panic: failed to setup indexer: no matches for kind "NodeClaim" in version "karpenter.sh/v1"', minutes);
const betaOnly = dumpedCrds('0.37.3').map((crd) => ({
  ...crd,
  spec: { ...crd.spec, versions: crd.spec.versions.filter(({ name }) => name !== 'v1') },
}));

testRule('crd-missing', {
  finds: {
    'the cause of a crash loop': {
      objects: [...controller('1.14.1'), crashing()],
      log: noKind(),
      severity: 'critical',
      says: ['NodeClaim at karpenter.sh/v1'],
    },
    'CRDs that Helm left behind, with no log': {
      objects: [...controller('1.0.8'), ...betaOnly],
      says: ['serves only v1beta1'],
      runs: ['karpenter-crd --version 1.0.8'],
    },
  },
  spares: {
    'a controller that has started since': {
      objects: clusterWith(...controller('1.14.1', { startedAt: ago(5) })),
      log: noKind(8),
    },
    'a dump with only one of the CRDs': { objects: [...controller('1.14.1'), dumpedCrds('1.14.1')[0]] },
  },
});
