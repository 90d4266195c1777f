/** What the lab's users apply: a NodePool and an EC2NodeClass at the API version of their release, and workloads. */
import { within } from '../../shared/core/karpenter/releases.ts';
import { DISCOVERY, NODE_ROLE } from './aws/catalog.ts';

export const requirement = (key, ...values) => ({ key, operator: 'In', values });

export const capacityTypes = (...types) => requirement('karpenter.sh/capacity-type', ...types);

const selectors = { subnetSelectorTerms: [{ tags: DISCOVERY }], securityGroupSelectorTerms: [{ tags: DISCOVERY }] };
const object = (apiVersion, kind, name, spec) => ({ apiVersion, kind, metadata: { name }, spec });
const requirements = [capacityTypes('on-demand')];
const limits = { cpu: '100' };

const ALPHA = [
  object('karpenter.k8s.aws/v1alpha1', 'AWSNodeTemplate', 'default', {
    subnetSelector: DISCOVERY,
    securityGroupSelector: DISCOVERY,
  }),
  object('karpenter.sh/v1alpha5', 'Provisioner', 'general', {
    providerRef: { name: 'default' },
    requirements,
    limits: { resources: limits },
    ttlSecondsAfterEmpty: 60,
  }),
];

const BETA = [
  object('karpenter.k8s.aws/v1beta1', 'EC2NodeClass', 'default', {
    role: NODE_ROLE,
    amiFamily: 'AL2023',
    ...selectors,
  }),
  object('karpenter.sh/v1beta1', 'NodePool', 'general', {
    template: { spec: { nodeClassRef: { kind: 'EC2NodeClass', name: 'default' }, requirements } },
    limits,
    disruption: { consolidationPolicy: 'WhenEmpty', consolidateAfter: '1m' },
  }),
];

const V1 = [
  object('karpenter.k8s.aws/v1', 'EC2NodeClass', 'default', {
    role: NODE_ROLE,
    amiSelectorTerms: [{ alias: 'al2023@latest' }],
    ...selectors,
  }),
  object('karpenter.sh/v1', 'NodePool', 'general', {
    template: {
      spec: { nodeClassRef: { group: 'karpenter.k8s.aws', kind: 'EC2NodeClass', name: 'default' }, requirements },
    },
    limits,
    disruption: { consolidationPolicy: 'WhenEmpty', consolidateAfter: '1m' },
  }),
];

export function manifestsFor(release) {
  const [nodeClass, nodePool] = within(release, '<0.32.0') ? ALPHA : within(release, '<1.0.0') ? BETA : V1;
  return { nodeClass, nodePool };
}

/** By default, a pod fills the smallest instance type. */
export function workload(name, { kind = 'Deployment', replicas, cpu = '1500m', annotations } = {}) {
  const labels = { app: name };
  const containers = [{ name, image: `registry.example/${name}:1`, resources: { requests: { cpu } } }];
  return {
    apiVersion: 'apps/v1',
    kind,
    metadata: { name, namespace: 'apps' },
    spec: {
      replicas,
      selector: { matchLabels: labels },
      template: { metadata: { labels, annotations }, spec: { containers } },
    },
  };
}

export const disruptionBudget = (name, maxUnavailable) => ({
  apiVersion: 'policy/v1',
  kind: 'PodDisruptionBudget',
  metadata: { name, namespace: 'apps' },
  spec: { maxUnavailable, selector: { matchLabels: { app: name } } },
});
