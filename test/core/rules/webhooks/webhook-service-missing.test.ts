import { dumpedCrds } from '../../../support/crds.ts';
import { ERRORS, repeated } from '../../../support/log-lines.ts';
import { ARGO_CD, controller, conversionTo } from '../../../support/objects.ts';
import { testRule } from '../../../support/rule-tester.ts';

const misdirected = dumpedCrds('1.0.2', conversionTo({ namespace: 'kube-system' }), ['v1beta1', 'v1']);
const corrected = dumpedCrds('1.0.2', conversionTo());
const log = repeated(ERRORS.noService());
const ofRelease = (name) => (crd) => ({
  ...crd,
  metadata: {
    ...crd.metadata,
    annotations: { 'meta.helm.sh/release-name': name, 'meta.helm.sh/release-namespace': 'karpenter' },
  },
});

testRule('webhook-service-missing', {
  finds: {
    'CRDs that name another namespace, while nothing can be listed': {
      objects: [...controller('1.0.0'), ...misdirected],
      log,
      severity: 'critical',
      says: ['karpenter.kube-system.svc:8443', '"objectCount":3'],
      runs: [
        '{"name":"karpenter","namespace":"karpenter","port":8443}',
        'managed-by=Helm',
        'webhook.serviceNamespace=karpenter',
      ],
      neverRuns: ['None'],
    },
    'a renamed release, as a risk while the log is silent': {
      objects: [...controller('1.0.8', { name: 'scaling-karpenter' }), ...corrected],
      confidence: 'latent',
      runs: ['"name":"scaling-karpenter"'],
    },
    "the CRDs' own Helm release": {
      objects: [...controller('1.0.0'), ...misdirected.map(ofRelease('crds'))],
      log,
      says: ['the next upgrade of the Helm release crds may revert it'],
      runs: ['helm upgrade --install crds '],
      neverRuns: ['annotate'],
    },
    'a release that wraps both charts, which it does not replace': {
      objects: [...controller('1.0.0'), ...misdirected.map(ofRelease('karpenter'))],
      log,
      neverRuns: ['helm'],
    },
    'a patch that Argo CD will revert': {
      objects: [...controller('1.0.0', { marks: ARGO_CD }), ...misdirected],
      log,
      says: ['Argo CD will revert it', 'skipCrds'],
      neverRuns: ['helm'],
    },
    'a webhook that is off, which no patch fixes': {
      objects: [...controller('1.0.2', { webhooks: false }), ...corrected],
      log: repeated(ERRORS.noService('no service port 8443 found for service "karpenter"')),
      runs: ['--set webhook.enabled=true'],
      neverRuns: ['patch crd'],
    },
    'conversion left on after 1.1, with everything migrated': {
      objects: [...controller('1.1.0'), ...dumpedCrds('1.14.1', conversionTo())],
      confidence: 'latent',
      severity: 'info',
      runs: ['"strategy":"None"'],
    },
    'a 1.1 over objects that still need converting': {
      objects: [...controller('1.1.0'), ...misdirected],
      log,
      runs: ['--version 1.0.14'],
      neverRuns: ['None'],
    },
    'the fault from the log alone': { log, confidence: 'suspected', says: ['karpenter.kube-system.svc:8443'] },
  },
  spares: {
    'CRDs that have been corrected, whatever the log says': { objects: [...controller('1.0.0'), ...corrected], log },
    'CRDs without conversion': { objects: [...controller('1.14.1'), ...dumpedCrds('1.14.1')] },
    'a Service that has no endpoints': {
      log: repeated(ERRORS.noService('no endpoints available for service "karpenter"')),
      outcome: 'unknown',
    },
  },
});
