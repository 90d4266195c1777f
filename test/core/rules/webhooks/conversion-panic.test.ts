import { certificate } from '../../../support/certificates.ts';
import { dumpedCrds } from '../../../support/crds.ts';
import { ERRORS, repeated } from '../../../support/log-lines.ts';
import { ARGO_CD, ago, appliedAt, controller, conversionTo, FLUX, NOW, nodePool } from '../../../support/objects.ts';
import { testRule } from '../../../support/rule-tester.ts';

const { caBundle } = await certificate('karpenter.karpenter.svc', NOW);
const cluster = (version, pools, options) => [
  ...controller(version, options),
  ...dumpedCrds('1.0.2', conversionTo({ caBundle })),
  ...pools,
];
const pools = [nodePool('old', appliedAt('v1beta1')), nodePool('migrated', appliedAt('v1'))];
const log = repeated(ERRORS.panic(), { version: '1.0.1' });

testRule('conversion-panic', {
  finds: {
    'the NodePool, its manager and the fixed release': {
      objects: cluster('1.0.1', pools),
      log,
      says: ['kustomize-controller', 'fixed in 1.0.4', 'Flux takes the fields back'],
      runs: ['patch nodepools.karpenter.sh old --type=merge', 'karpenter/karpenter --version 1.0.14'],
      neverRuns: ['migrated', '--reuse-values'],
    },
    'a risk while nothing has been applied at v1': { objects: cluster('1.0.3', pools), log: [], confidence: 'latent' },
    "the fix of the cluster's own line": {
      objects: cluster('0.34.9', pools),
      confidence: 'latent',
      says: ['fixed in 0.34.10'],
      runs: ['--version v0.34.13'],
    },
    'the upgrade to make in Argo CD': {
      objects: cluster('1.0.1', pools, { marks: ARGO_CD }),
      log,
      says: ['In the Argo CD application prod-karpenter', 'skipCrds'],
      neverRuns: ['helm', 'Helm'],
    },
    'the upgrade to make in Flux': {
      objects: cluster('1.0.1', pools, { marks: FLUX }),
      log,
      says: ['crds: Skip'],
      neverRuns: ['helm'],
    },
    'only a suspicion in a dump without managedFields': {
      objects: cluster('1.0.1', [nodePool('old')]),
      log,
      confidence: 'suspected',
      says: ['--show-managed-fields'],
    },
    'a stack spread over console lines': {
      log: `${ago(2)}\tERROR\twebhook\t${ERRORS.panic('(*NodeClaimSpec).convertTo')}`.split('\n'),
      confidence: 'suspected',
    },
  },
  spares: {
    'a fixed release that has just started': {
      objects: cluster('1.0.4', pools, { startedAt: ago(0) }),
      log,
      outcome: 'not-applicable',
    },
    'a fix that was backported to an older line': { objects: cluster('0.36.6', pools), outcome: 'not-applicable' },
    'NodePools that are all applied at v1': { objects: cluster('1.0.1', [pools[1]]), log },
    'a panic in other frames': {
      log: repeated(ERRORS.panic('(*NodePool).Hash'), { version: '1.0.1' }),
      outcome: 'unknown',
    },
  },
});
