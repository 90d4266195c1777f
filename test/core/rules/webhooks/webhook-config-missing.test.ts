import { certificate } from '../../../support/certificates.ts';
import { ERRORS, repeated } from '../../../support/log-lines.ts';
import { admissionConfigs, ago, controller, FLUX, foreignWebhooks, NOW } from '../../../support/objects.ts';
import { testRule } from '../../../support/rule-tester.ts';

const { caBundle } = await certificate('karpenter', NOW);
const cluster = (version, chart, options) => [
  ...controller(version, options),
  ...admissionConfigs(chart, { caBundle }),
];
const log = repeated(ERRORS.noConfig(), { version: '0.27.0' });

testRule('webhook-config-missing', {
  finds: {
    "a newer chart's gap, and the release to reinstall": {
      objects: cluster('0.27.0', '0.27.1', { name: 'scaling', namespace: 'infra' }),
      log,
      says: ['"name":"defaulting.webhook.karpenter.sh"', '"objectCount":1'],
      runs: ['helm upgrade scaling oci://public.ecr.aws/karpenter/karpenter --version v0.27.0 -n infra'],
    },
    'the change to make in Flux': {
      objects: cluster('0.27.0', '0.27.1', { marks: FLUX }),
      says: ['In the Flux HelmRelease'],
      neverRuns: ['helm'],
    },
    'only a pending finding during an install': {
      objects: cluster('0.27.0', '0.27.1', { startedAt: ago(1) }),
      status: 'pending',
    },
    'the switch that 0.37.3 ignores, as the cause of its certificate errors too': {
      objects: [...controller('0.37.3', { env: {} }), ...foreignWebhooks()],
      log: repeated('Error fetching secret: secret "karpenter-cert" not found'),
      says: ['webhook.enabled=false', '0.37.6', '"objectCount":4'],
      runs: ['--version 0.37.8'],
      neverRuns: ['webhook.enabled=true'],
    },
    'the fault from the log alone': { log, confidence: 'suspected', says: ['v0.27.0'] },
  },
  spares: {
    'a configuration that has since been created': { objects: cluster('0.27.0', '0.27.0'), log },
    'a binary that does not expect it': { objects: cluster('0.27.1', '0.27.1') },
    'webhooks that are off by default': {
      objects: [...controller('0.36.0', { env: {} }), ...foreignWebhooks()],
      outcome: 'not-applicable',
    },
    'a switch that may be set in a ConfigMap': {
      objects: [
        ...controller('0.37.3', { env: {}, container: { envFrom: [{ configMapRef: { name: 'settings' } }] } }),
        ...foreignWebhooks(),
      ],
      outcome: 'unknown',
    },
  },
});
