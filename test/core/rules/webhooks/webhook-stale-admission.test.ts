import { certificate } from '../../../support/certificates.ts';
import { dumpedCrds } from '../../../support/crds.ts';
import { ERRORS, infoLine, repeated } from '../../../support/log-lines.ts';
import {
  ARGO_CD,
  admissionConfig,
  admissionConfigs,
  ago,
  controller,
  FLUX,
  foreignWebhooks,
  NOW,
} from '../../../support/objects.ts';
import { testRule } from '../../../support/rule-tester.ts';

const { caBundle } = await certificate('karpenter.karpenter.svc', NOW);
const cluster = (version, configs, options) => [
  ...controller(version, options),
  ...dumpedCrds('1.0.2'),
  ...foreignWebhooks(),
  ...configs,
];
const leftovers = admissionConfigs('0.37.3');
const log = repeated(ERRORS.rejected(), { version: '1.0.2' });

testRule('webhook-stale-admission', {
  finds: {
    'four leftovers as one critical finding': {
      objects: cluster('1.0.2', leftovers),
      log,
      severity: 'critical',
      says: ['"objectCount":4', '"count":30', 'chart 0.37.3'],
      runs: ['kubectl delete mutatingwebhookconfiguration/defaulting.webhook.karpenter.k8s.aws validating'],
    },
    'leftovers that block writes, though the log is silent': {
      objects: cluster('1.0.2', leftovers),
      log: [],
      severity: 'critical',
    },
    'just the one that 0.27.1 dropped': {
      objects: [...controller('0.27.1'), ...dumpedCrds('0.27.0'), ...admissionConfigs('0.27.0', { caBundle })],
      runs: ['delete mutatingwebhookconfiguration/defaulting.webhook.karpenter.sh --ignore-not-found'],
      neverRuns: ['validation.webhook'],
    },
    'configurations of a 0.37 whose webhooks are off': {
      objects: cluster('0.37.6', leftovers, { webhooks: false }),
      says: ['has its webhooks off'],
    },
    'leftovers that match no served version, as latent': {
      objects: [...controller('1.14.1'), ...dumpedCrds('1.14.1'), ...leftovers],
      confidence: 'latent',
      severity: 'info',
    },
    'leftovers that fail open, as latent': {
      objects: cluster('1.0.2', admissionConfigs('0.37.3', { failurePolicy: 'Ignore' })),
      confidence: 'latent',
    },
    'a leftover in a dump with no mutating configuration': {
      objects: [...controller('1.0.2'), admissionConfig('validation.webhook.karpenter.sh')],
      severity: 'critical',
    },
    'what to check in Argo CD': {
      objects: cluster('1.0.2', leftovers, { marks: ARGO_CD }),
      says: ['the Argo CD application prod-karpenter', 'stopgap'],
      neverRuns: ['helm'],
    },
    'what to check in Flux': {
      objects: cluster('1.0.2', leftovers, { marks: FLUX }),
      says: ['the Flux HelmRelease flux-system/karpenter'],
    },
    'the fault from the log alone, with a check before the delete': {
      log,
      confidence: 'suspected',
      says: ['the running release does not serve'],
    },
    'only a suspicion where a label is all that gives the version': {
      objects: cluster('1.0.2', leftovers, { image: 'registry.example/autoscaler:latest' }),
      confidence: 'suspected',
    },
  },
  spares: {
    'a cluster whose leftovers are gone, whatever the log says': { objects: cluster('1.0.2', []), log },
    'a release that serves them': { objects: cluster('0.37.3', admissionConfigs('0.37.3', { caBundle })) },
    'a log from a release that serves the name': {
      log: repeated(ERRORS.rejected(), { version: '0.37.3' }),
      outcome: 'unknown',
    },
    "another product's webhook": {
      log: repeated(ERRORS.rejected('validation.karpenter-policy.example.com')),
      outcome: 'unknown',
    },
    'errors that ended long ago': {
      log: [...repeated(ERRORS.rejected(), { from: 200, to: 180 }), infoLine(ago(1))],
      outcome: 'unknown',
    },
  },
});
