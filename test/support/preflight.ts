/** Clusters as they stand before an upgrade, and preflight run on them as a user would run it. */

import { iso } from '../../shared/base/time.ts';
import { releaseOf } from '../../shared/core/karpenter/webhooks.ts';
import { nodeClass, runningPod } from './cluster.ts';
import { fileFlags, karpwatch } from './command-line.ts';
import { dumpedCrds } from './crds.ts';
import { admissionConfigs, controller, conversionTo, foreignWebhooks, NOW, nodeClaim, nodePool } from './objects.ts';

export async function preflightJson(...args) {
  const { stdout, stderr, exitCode } = await karpwatch('preflight', ...args, '--format', 'json');
  if (exitCode === 2) throw new Error(stderr);
  return { ...JSON.parse(stdout), exitCode };
}

export const dumpFlags = (objects, kubernetes = 'v1.29.4') => [...fileFlags({ objects, kubernetes }), '--at', iso(NOW)];

export const rulesOf = (concerns) => concerns.map(({ rule }) => rule);
export const pathOf = ({ steps }) => steps.map(({ karpenter, kubernetes }) => karpenter ?? `Kubernetes ${kubernetes}`);

export const marked = (objects, marks) => objects.map((one) => ({ ...one, metadata: { ...one.metadata, ...marks } }));

export const helmMarks = (release) => ({
  annotations: { 'meta.helm.sh/release-name': release, 'meta.helm.sh/release-namespace': 'karpenter' },
});

/** What the controller does to its admission configurations, before 0.37.5 and its siblings. */
export const OWNED_BY_NAMESPACE = {
  ownerReferences: [{ apiVersion: 'v1', kind: 'Namespace', name: 'karpenter', uid: '7e5d4210' }],
};

export const node = (name, metadata) => ({ apiVersion: 'v1', kind: 'Node', metadata: { name, ...metadata } });

export const workload = (name, { spec = {}, ...metadata } = {}) => ({
  ...runningPod(),
  metadata: { name, namespace: 'apps', ...metadata },
  spec,
});

export const classWith = (spec, metadata) => ({
  ...nodeClass(),
  metadata: { name: 'default', ...metadata },
  spec: { amiSelectorTerms: [{ id: 'ami-0abc' }], metadataOptions: { httpPutResponseHopLimit: 1 }, ...spec },
});

export const provisioner = () => ({
  apiVersion: 'karpenter.sh/v1alpha5',
  kind: 'Provisioner',
  metadata: { name: 'default' },
});

const CRDS_OF = [
  [/^0\.(?:[12]|3[01])/, '0.27.0'],
  [/^0\./, '0.37.3'],
  [/^1\.0\./, '1.0.2'],
  [/^/, '1.14.1'],
];

/** A healthy install from both Helm charts. A later object replaces the one of its kind and name. */
export function soundCluster(version, options = {}) {
  const { converts, webhooksOnByDefault } = releaseOf(version);
  const { webhooks = webhooksOnByDefault } = options;
  const crds = CRDS_OF.find(([pattern]) => pattern.test(version))[1];
  const at = { version: version.startsWith('0.') ? 'v1beta1' : 'v1' };
  const written = { managedFields: [{ manager: 'karpenter', operation: 'Update', apiVersion: 'karpenter.sh/v1' }] };
  return [
    ...controller(version, options),
    ...marked(dumpedCrds(crds, converts && webhooks ? conversionTo() : undefined), helmMarks('karpenter-crd')),
    ...(webhooks ? marked(admissionConfigs(version), helmMarks('karpenter')) : []),
    ...foreignWebhooks(),
    nodePool('default', { ...at, ...written }),
    nodeClaim('default-x2m8q', at),
    classWith(),
    runningPod(),
    node('system-a'),
  ];
}
