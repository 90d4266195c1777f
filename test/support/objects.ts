/** Kubernetes objects shaped like those of a Karpenter install, for dumps and for a real API server alike. */

import { iso, minutes } from '../../shared/base/time.ts';
import { releaseOf } from '../../shared/core/karpenter/webhooks.ts';

export const NOW = Date.parse('2026-12-01T10:00:00Z');
export const ago = (count) => iso(NOW - minutes(count));

export const ARGO_CD = {
  annotations: { 'argocd.argoproj.io/tracking-id': 'prod-karpenter:apps/Deployment:karpenter/karpenter' },
};
export const FLUX = {
  labels: { 'helm.toolkit.fluxcd.io/name': 'karpenter', 'helm.toolkit.fluxcd.io/namespace': 'flux-system' },
};

/** The Deployment, one running pod and the Service. */
export function controller(version, options = {}) {
  const {
    name = 'karpenter',
    namespace = 'karpenter',
    image = `registry.example/karpenter/controller:${version}`,
    webhooks = releaseOf(version).webhooksOnByDefault,
    env = webhooks ? { WEBHOOK_PORT: '8443', DISABLE_WEBHOOK: 'false' } : { DISABLE_WEBHOOK: 'true' },
    container = {},
    marks = {},
    startedAt = ago(60),
  } = options;
  const selector = { 'app.kubernetes.io/name': 'karpenter', 'app.kubernetes.io/instance': name };
  const labels = {
    ...selector,
    'app.kubernetes.io/managed-by': 'Helm',
    'app.kubernetes.io/version': version,
    ...marks.labels,
  };
  const release = { 'meta.helm.sh/release-name': name, 'meta.helm.sh/release-namespace': namespace };
  const variables = Object.entries({ KARPENTER_SERVICE: name, ...env }).map(([key, value]) => ({ name: key, value }));
  const spec = { containers: [{ name: 'controller', image, env: variables, ...container }] };
  const ports = [{ name: 'http-metrics', port: 8080 }, ...(webhooks ? [{ name: 'https-webhook', port: 8443 }] : [])];
  return [
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name, namespace, labels, annotations: marks.annotations ?? release },
      spec: { replicas: 1, selector: { matchLabels: selector }, template: { metadata: { labels: selector }, spec } },
    },
    {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name: `${name}-7d4b9c6f5-x2m8q`, namespace, labels: selector },
      spec,
      status: {
        containerStatuses: [
          { name: 'controller', image, imageID: '', ready: true, restartCount: 0, state: { running: { startedAt } } },
        ],
      },
    },
    { apiVersion: 'v1', kind: 'Service', metadata: { name, namespace, labels }, spec: { selector, ports } },
  ];
}

function admissionRules(name, alpha) {
  const rule = (group, version, resources) => [
    { apiGroups: [group], apiVersions: [version], operations: ['CREATE', 'UPDATE'], resources },
  ];
  if (name.includes('.config.')) return rule('', 'v1', ['configmaps/*']);
  if (alpha) return rule('karpenter.sh', 'v1alpha5', ['provisioners']);
  if (name.endsWith('k8s.aws'))
    return rule('karpenter.k8s.aws', 'v1beta1', ['ec2nodeclasses', 'ec2nodeclasses/status']);
  return rule('karpenter.sh', 'v1beta1', ['nodepools', 'nodepools/status', 'nodeclaims', 'nodeclaims/status']);
}

const pathOf = (name) =>
  name.replace(/^(\w+)\.(?:webhook\.)?/, (_, job) => (job === 'defaulting' ? '/default/' : '/validate/'));

export function admissionConfig(
  name,
  { caBundle, chart = '0.37.3', failurePolicy = 'Fail', namespace = 'karpenter' } = {},
) {
  return {
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: name.startsWith('defaulting.') ? 'MutatingWebhookConfiguration' : 'ValidatingWebhookConfiguration',
    metadata: { name, labels: { 'app.kubernetes.io/version': chart } },
    webhooks: [
      {
        name,
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
        failurePolicy,
        clientConfig: { caBundle, service: { name: 'karpenter', namespace, port: 8443, path: pathOf(name) } },
        objectSelector: name.includes('.config.')
          ? { matchLabels: { 'app.kubernetes.io/part-of': 'karpenter' } }
          : undefined,
        rules: admissionRules(name, chart < '0.32'),
      },
    ],
  };
}

/** The admission configurations that a release's chart creates. */
export const admissionConfigs = (chart, options = {}) =>
  releaseOf(chart).admissionWebhooks.map((name) => admissionConfig(name, { chart, ...options }));

/** Every EKS cluster has webhooks of other products. */
export const foreignWebhooks = () =>
  [
    admissionConfig('defaulting.mesh.example.com', { failurePolicy: 'Ignore' }),
    admissionConfig('validation.karpenter-policy.example.com', { failurePolicy: 'Ignore' }),
  ].map((config) => ({
    ...config,
    metadata: { name: config.metadata.name },
    webhooks: config.webhooks.map((webhook) => ({ ...webhook, rules: [] })),
  }));

const classRef = (apiVersion) => ({
  ...(apiVersion === 'v1' && { group: 'karpenter.k8s.aws' }),
  kind: 'EC2NodeClass',
  name: 'default',
});

export function nodePool(name, { version = 'v1', nodeClassRef = classRef(version), ...metadata } = {}) {
  return {
    apiVersion: `karpenter.sh/${version}`,
    kind: 'NodePool',
    metadata: { name, ...metadata },
    spec: { template: { spec: { nodeClassRef, requirements: [] } } },
  };
}

export function nodeClaim(
  name,
  { version = 'v1', nodeClassRef = classRef(version), instance = 'i-0abc1234', ...metadata } = {},
) {
  return {
    apiVersion: `karpenter.sh/${version}`,
    kind: 'NodeClaim',
    metadata: { name, finalizers: ['karpenter.sh/termination'], ...metadata },
    spec: { nodeClassRef, requirements: [] },
    status: { nodeName: `node-${name}`, providerID: `aws:///us-west-2a/${instance}` },
  };
}

export const appliedAt = (version, manager = 'kustomize-controller') => ({
  managedFields: [{ manager, operation: 'Apply', apiVersion: `karpenter.sh/${version}`, time: ago(600) }],
});

/** Takes a webhook out of reach of its CA, or aims it elsewhere, through `options`. */
export const conversionTo = ({ caBundle, name = 'karpenter', namespace = 'karpenter', port = 8443 } = {}) => ({
  strategy: 'Webhook',
  webhook: {
    conversionReviewVersions: ['v1beta1', 'v1'],
    clientConfig: { caBundle, service: { name, namespace, port, path: '/conversion' } },
  },
});
