/** The objects that a recording keeps of one moment. */

const BUILT_IN = {
  nodes: 'v1',
  pods: 'v1',
  services: 'v1',
  events: 'v1',
  deployments: 'apps/v1',
  daemonsets: 'apps/v1',
  endpointslices: 'discovery.k8s.io/v1',
  leases: 'coordination.k8s.io/v1',
  poddisruptionbudgets: 'policy/v1',
  validatingwebhookconfigurations: 'admissionregistration.k8s.io/v1',
  mutatingwebhookconfigurations: 'admissionregistration.k8s.io/v1',
  customresourcedefinitions: 'apiextensions.k8s.io/v1',
};

/** Heartbeats, and the progress reports of Kubernetes' own controllers, would be most of a recording. */
const KEEPS = {
  leases: ({ metadata }) => metadata.name.includes('karpenter') || metadata.namespace === 'karpenter',
  events: ({ type, source }) => type === 'Warning' || source?.component === 'karpenter',
};
const KEEPS_NO_MANAGERS = ['nodes', 'pods', 'events', 'leases', 'endpointslices'];

function trimmed(resource, { metadata: { managedFields, resourceVersion: _version, ...metadata }, ...object }) {
  delete metadata.annotations?.['kubectl.kubernetes.io/last-applied-configuration'];
  if (!KEEPS_NO_MANAGERS.includes(resource))
    metadata.managedFields = managedFields?.map(({ fieldsV1: _fields, fieldsType: _type, ...entry }) => entry);
  if (resource === 'customresourcedefinitions')
    object.spec.versions = object.spec.versions.map(({ name, served, storage }) => ({ name, served, storage }));
  return { metadata, ...object };
}

/** A list that fails is kept as the failure, because an auditor would meet the same. */
async function listOf(kubernetes, resource, apiVersion) {
  try {
    const items = await kubernetes.list(`/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}/${resource}`);
    const kept = items.filter(KEEPS[resource] ?? Boolean).map((item) => trimmed(resource, item));
    const keyOf = ({ namespace, name }) => (namespace ? `${namespace}:${name}` : name);
    return { apiVersion, items: Object.fromEntries(kept.map((item) => [keyOf(item.metadata), item])) };
  } catch (error) {
    if (!error.status) throw error;
    return { apiVersion, failure: { code: error.status, message: error.message } };
  }
}

async function listsOf(kubernetes, apiVersions) {
  const lists = apiVersions.map(async ([resource, version]) => [resource, await listOf(kubernetes, resource, version)]);
  return Object.fromEntries(await Promise.all(lists));
}

/** By resource. Custom resources are read at the version that they are stored at, as karpwatch reads them. */
export async function takeSnapshot(kubernetes) {
  const builtIn = await listsOf(kubernetes, Object.entries(BUILT_IN));
  const custom = Object.values(builtIn.customresourcedefinitions.items).map(({ spec }) => [
    spec.names.plural,
    `${spec.group}/${spec.versions.find(({ storage }) => storage).name}`,
  ]);
  return { ...builtIn, ...(await listsOf(kubernetes, custom)) };
}
