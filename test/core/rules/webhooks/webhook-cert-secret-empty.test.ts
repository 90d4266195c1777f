import { days } from '../../../../shared/base/time.ts';
import { certificate } from '../../../support/certificates.ts';
import { dumpedCrds } from '../../../support/crds.ts';
import { ERRORS, errorLine, repeated } from '../../../support/log-lines.ts';
import {
  ARGO_CD,
  admissionConfigs,
  ago,
  controller,
  conversionTo,
  foreignWebhooks,
  NOW,
} from '../../../support/objects.ts';
import { testRule } from '../../../support/rule-tester.ts';

const lastDay = (await certificate('karpenter', NOW - days(6.9))).caBundle;
const expired = (await certificate('karpenter', NOW - days(8))).caBundle;
const cluster = (caBundle, options) => [...controller('0.30.0', options), ...admissionConfigs('0.30.0', { caBundle })];
const log = repeated(ERRORS.noCertificate());
const burst = (minutesAgo) => Array(8).fill(errorLine(ERRORS.noCertificate(), ago(minutesAgo)));

testRule('webhook-cert-secret-empty', {
  finds: {
    'configurations that have had no caBundle for an hour': {
      objects: cluster(undefined),
      log,
      severity: 'critical',
      runs: [
        '|| kubectl create secret generic karpenter-cert -n karpenter',
        'kubectl rollout restart deployment karpenter -n karpenter',
      ],
      neverRuns: ['delete'],
    },
    'an expired caBundle': { objects: cluster(expired), says: ['expired at 2026-11-30'] },
    'a caBundle that is no certificate': { objects: cluster('bm8gUEVN'), says: ['an unreadable caBundle'] },
    "a CRD's missing caBundle on 1.0": {
      objects: [...controller('1.0.8'), ...foreignWebhooks(), ...dumpedCrds('1.0.2', conversionTo())],
      severity: 'warning',
      runs: ['.spec.conversion.webhook.clientConfig.caBundle'],
    },
    'what Argo CD must ignore': {
      objects: cluster(undefined, { marks: ARGO_CD }),
      says: ['ignore differences', 'stopgap'],
    },
    'only a pending finding for a pod that has just started': {
      objects: cluster(undefined, { startedAt: ago(2) }),
      log: burst(2),
      status: 'pending',
    },
    'errors that go on, from the log alone': { log, confidence: 'suspected', says: ['karpenter-cert'] },
    'only a pending finding for one burst': { log: burst(15), confidence: 'suspected', status: 'pending' },
    'only a pending finding for the bursts of two restarts': {
      log: [...burst(15), ...burst(1)],
      confidence: 'suspected',
      status: 'pending',
    },
  },
  spares: {
    'a certificate in its last day, whatever the log says': { objects: cluster(lastDay), log },
    'webhooks that are off': { objects: [...controller('0.36.0'), ...foreignWebhooks()], outcome: 'not-applicable' },
    'a release without webhooks': { objects: controller('1.1.0'), log, outcome: 'not-applicable' },
  },
});
