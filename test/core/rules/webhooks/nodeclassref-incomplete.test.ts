import { dumpedCrds } from '../../../support/crds.ts';
import { ERRORS, repeated } from '../../../support/log-lines.ts';
import { ago, appliedAt, controller, nodeClaim, nodePool } from '../../../support/objects.ts';
import { testRule } from '../../../support/rule-tester.ts';

const nodeClassRef = { kind: 'EC2NodeClass', name: 'default' };
const stuck = (name, minutes = 40) =>
  nodeClaim(name, { nodeClassRef, deletionTimestamp: ago(minutes), instance: 'i-0dead' });
const cluster = (version, ...objects) => [
  ...controller(version),
  ...dumpedCrds('1.0.2'),
  nodePool('fine'),
  nodeClaim('intact'),
  ...objects,
];
const log = repeated(ERRORS.noGroup('stuck'));

testRule('nodeclassref-incomplete', {
  finds: {
    'the stuck NodeClaim and no other, with its instance to check first': {
      objects: cluster('1.0.2', stuck('stuck')),
      log,
      kubernetes: 'v1.29.8-eks-a737599',
      says: ['i-0dead is terminated'],
      runs: [
        '--region us-west-2 --filters Name=instance-id,Values=i-0dead',
        'patch nodeclaims.v1beta1.karpenter.sh stuck --type=json',
      ],
      neverRuns: ['intact'],
    },
    'the v1 patch on Kubernetes 1.30': {
      objects: cluster('1.0.2', stuck('stuck')),
      kubernetes: 'v1.30.0',
      runs: ['patch nodeclaims.v1.karpenter.sh stuck'],
    },
    'a few of many at a time': {
      objects: cluster('1.0.2', ...Array.from({ length: 30 }, (_, index) => stuck(`claim-${index}`))),
      says: ['"objectCount":30', '25 more NodeClaims'],
      neverRuns: ['claim-5'],
    },
    'a risk in one that still runs, whose finalizer stays': {
      objects: cluster('1.0.2', nodeClaim('live', { nodeClassRef })),
      confidence: 'latent',
      neverRuns: ['finalizers'],
    },
    'a risk in one that has only begun to drain': {
      objects: cluster('1.0.2', stuck('draining', 1)),
      confidence: 'latent',
    },
    'a NodePool that 1.1 silently ignores': {
      objects: cluster('1.1.0', nodePool('ignored', { nodeClassRef: { ...nodeClassRef, group: '' } })),
      severity: 'critical',
      neverRuns: ['patch'],
    },
    'a NodePool to patch, and to change in Flux': {
      objects: cluster('1.0.8', nodePool('flux', { nodeClassRef, ...appliedAt('v1') })),
      confidence: 'latent',
      says: ['Flux will revert it'],
      runs: ['patch nodepools.v1.karpenter.sh flux'],
    },
    'the name in an error with no time, level or commit': {
      log: [JSON.stringify({ error: ERRORS.noGroup('stuck') })],
      confidence: 'suspected',
      says: ['"name":"stuck"'],
    },
  },
  spares: {
    'a slow deletion of a healthy NodeClaim': {
      objects: cluster('1.0.2', nodeClaim('slow', { deletionTimestamp: ago(90) })),
      log,
    },
    "another provider's group": {
      objects: cluster('1.5.0', nodeClaim('auto', { nodeClassRef: { ...nodeClassRef, group: 'eks.amazonaws.com' } })),
    },
    'a 0.37, where no group is normal': { objects: cluster('0.37.0', stuck('stuck')), outcome: 'not-applicable' },
    'NodeClaims dumped at v1beta1': {
      objects: [...controller('1.0.2'), nodeClaim('beta', { version: 'v1beta1' })],
      outcome: 'unknown',
    },
  },
});
