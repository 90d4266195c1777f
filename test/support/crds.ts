/** Small CRDs with just the versions and validation that the faults depend on. */

const object = (properties, rest = {}) => ({
  type: 'object',
  'x-kubernetes-preserve-unknown-fields': true,
  properties,
  ...rest,
});
const text = { type: 'string' };

function specOf(kind, version) {
  const nodeClassRef = object(
    { group: text, kind: text, name: text },
    { required: version === 'v1' ? ['group', 'kind', 'name'] : ['name'] },
  );
  if (kind === 'NodePool') return object({ template: object({ spec: object({ nodeClassRef }) }) });
  if (kind !== 'NodeClaim') return object({});
  const immutable = { 'x-kubernetes-validations': [{ rule: 'self == oldSelf', message: 'spec is immutable' }] };
  return object({ nodeClassRef }, version === 'v1' ? immutable : {});
}

function crd(kind, plural, group, versions, storage) {
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: 'Cluster',
      names: { kind, plural },
      versions: versions.map((name) => ({
        name,
        served: true,
        storage: name === storage,
        subresources: { status: {} },
        schema: { openAPIV3Schema: { type: 'object', properties: { spec: specOf(kind, name), status: object({}) } } },
      })),
    },
  };
}

const modern = (versions, storage) => [
  crd('EC2NodeClass', 'ec2nodeclasses', 'karpenter.k8s.aws', versions, storage),
  crd('NodeClaim', 'nodeclaims', 'karpenter.sh', versions, storage),
  crd('NodePool', 'nodepools', 'karpenter.sh', versions, storage),
];

/** By the Karpenter release whose CRDs they stand for. */
export const smallCrds = (release) =>
  ({
    '0.27.0': [crd('Provisioner', 'provisioners', 'karpenter.sh', ['v1alpha5'], 'v1alpha5')],
    '0.37.3': modern(['v1', 'v1beta1'], 'v1beta1'),
    '1.0.2': modern(['v1', 'v1beta1'], 'v1'),
    '1.14.1': modern(['v1'], 'v1'),
  })[release];

export const withConversion = (crds, conversion = { strategy: 'None' }) =>
  crds.map((one) => ({ ...one, spec: { ...one.spec, conversion } }));

/** As a dump shows them, with a status. */
export const dumpedCrds = (release, conversion, storedVersions) =>
  withConversion(smallCrds(release), conversion).map((one) => ({
    ...one,
    status: { storedVersions: storedVersions ?? [one.spec.versions.find(({ storage }) => storage).name] },
  }));
