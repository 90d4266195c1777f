/**
 * The cluster as it would stand if today's objects met another release. Only what the charts and the API server do
 * is assumed, and nothing that an earlier step would mend given time: a pull request can skip that step.
 */
import type { Install } from '../karpenter/install.ts';
import { isGitOps, ownerOf } from '../karpenter/owner.ts';
import { knowsDigestOf, releaseOfDigest, within } from '../karpenter/releases.ts';
import { KUBELET_ANNOTATION } from '../karpenter/upgrades.ts';
import { ADMISSION_WEBHOOK_NAMES, CONVERTED_CRDS, type Release, releaseOf } from '../karpenter/webhooks.ts';
import { crdOwner, sourceOf } from '../rules/remedy/charts.ts';
import { installOf, type Scene } from '../rules/rule.ts';
import { NO_LOG } from '../snapshot/log.ts';
import {
  type Crd,
  conversionClient,
  type NodeClassRef,
  nameOf,
  type Service,
  servedVersions,
  type WebhookConfig,
} from '../snapshot/objects.ts';
import { itemsIfRead, narrowed, type Read, read } from '../snapshot/read.ts';
import type { ClusterState } from '../snapshot/state.ts';

/** A cluster whose release is known. */
export type Today = Scene & { karpenter: { release: Release } };

type Address = { name: string; namespace: string; port: number };

const WEBHOOK_PORT = { name: 'https-webhook', port: 8443 };
const MAIN_CHART_ADDRESS = { name: 'karpenter', namespace: 'kube-system', port: 8443 };

const mapped = <T>(list: Read<T[]>, change: (item: T) => T): Read<T[]> =>
  list.ok ? read(list.value.map(change)) : list;

/** Today's scene with another release in it, and nothing else changed but `install` and `state`. */
export function withRelease(
  today: Today,
  version: string,
  install: Partial<Install> = {},
  state: Partial<ClusterState> = {},
): Scene {
  const current = installOf(today);
  return {
    ...today,
    today,
    logs: NO_LOG,
    kubernetesTarget: undefined,
    state: { ...today.state, ...state },
    karpenter: {
      ...today.karpenter,
      install: current ? read({ ...current, templateDiffers: false, ...install }) : today.karpenter.install,
      release: releaseOf(version),
    },
  };
}

/** Both charts are at `version`. Conversion that is new goes to `address`, by default the one that the CRDs' source gives. */
export function afterUpgrade(today: Today, version: string, address?: Address): Scene {
  const { state } = today;
  const release = releaseOf(version);
  const webhooks = webhooksAfter(today, release);
  const services = mapped(state.services, (service) => serviceAfter(service, today, webhooks));
  const conversion = conversionAfter(today, release, webhooks, address ?? addressFromSource(today, services));
  const crds = mapped(state.crds, (crd) => crdAfter(crd, release, conversion(crd)));
  const outlives = (config: WebhookConfig): boolean => !isPruned(config, today, renderedBy(release, webhooks));
  return withRelease(
    today,
    version,
    { webhooks: webhooks ? 'on' : 'off', chartHasWebhooks: webhooks, chartVersion: version, tagVersion: version },
    {
      services,
      crds,
      validatingWebhooks: narrowed(state.validatingWebhooks, outlives),
      mutatingWebhooks: narrowed(state.mutatingWebhooks, outlives),
      ...(within(version, '>=1.0.0') && objectsAtV1(today)),
    },
  );
}

/** Whether the chart runs webhooks today. Where the variable cannot be read, its port is the best witness. */
function webhooksToday(today: Today): boolean {
  const install = installOf(today);
  const { version, webhooksOnByDefault } = today.karpenter.release;
  if (!install || within(version, '<0.32.0')) return webhooksOnByDefault;
  return install.webhooks !== 'off' && install.chartHasWebhooks;
}

/** A switch that differs from its default was set, and stays. Off is never assumed to end at 1.0: the harm is permanent. */
function webhooksAfter(today: Today, release: Release): boolean {
  if (!release.hasWebhookServer) return false;
  const on = webhooksToday(today);
  const wasSet = on !== today.karpenter.release.webhooksOnByDefault;
  return wasSet || within(release.version, '>=1.0.0') ? on : release.webhooksOnByDefault;
}

const renderedBy = (release: Release, webhooks: boolean): string[] => (webhooks ? release.admissionWebhooks : []);

/** The configurations that today's chart renders and that of `version` does not. */
export function droppedWebhooks(today: Today, version: string): string[] {
  const release = releaseOf(version);
  const kept = renderedBy(release, webhooksAfter(today, release));
  return renderedBy(today.karpenter.release, webhooksToday(today)).filter((name) => !kept.includes(name));
}

/** What an earlier chart left behind stays. So does whatever has an owner, if it is Argo CD that would prune it. */
function isPruned({ metadata }: WebhookConfig, today: Today, rendered: string[]): boolean {
  const { name, ownerReferences } = metadata;
  if (!ADMISSION_WEBHOOK_NAMES.includes(name) || rendered.includes(name)) return false;
  if (!renderedBy(today.karpenter.release, webhooksToday(today)).includes(name)) return false;
  const byArgo = [ownerOf(metadata), installOf(today)?.owner].some((owner) => owner?.tool === 'argocd');
  return !byArgo || ownerReferences.length === 0;
}

const isOwn = ({ metadata }: Service, install: Install | undefined): boolean =>
  metadata.name === install?.service && metadata.namespace === install.namespace;

function serviceAfter(service: Service, today: Today, webhooks: boolean): Service {
  if (!isOwn(service, installOf(today))) return service;
  // The port became a value of the chart in 0.29.
  if (webhooks && webhooksToday(today) && within(today.karpenter.release.version, '>=0.29.0')) return service;
  return { ...service, spec: { ports: webhooks ? [WEBHOOK_PORT] : [] } };
}

/** Helm marks what it renders from a template, but not what it takes from the main chart's crds/ folder. */
const fromTemplate = ({ state }: Scene): boolean =>
  itemsIfRead(state.crds).some(({ metadata }) => 'meta.helm.sh/release-name' in metadata.annotations);

/** Whether a tool applies the CRDs again at each upgrade. Helm does not for crds/, and by default nor does Flux. */
export function crdsFollow(today: Scene): boolean {
  const owner = crdOwner(today);
  return fromTemplate(today) || owner?.tool === 'argocd' || (owner?.tool === 'flux' && owner.kind === 'Kustomization');
}

/** Whether the CRDs come from karpenter-crd, the only source whose conversion can be aimed. */
export function hasCrdChart(today: Scene): boolean {
  const [crds, controller] = [crdOwner(today), installOf(today)?.owner];
  return fromTemplate(today) || (isGitOps(crds) && !(isGitOps(controller) && sourceOf(controller) === sourceOf(crds)));
}

function addressFromSource(today: Today, services: Read<Service[]>): Address {
  const install = installOf(today);
  if (!install || !hasCrdChart(today)) return MAIN_CHART_ADDRESS;
  const ports = itemsIfRead(services).find((service) => isOwn(service, install))?.spec.ports;
  const { port } = ports?.find(({ name }) => name === WEBHOOK_PORT.name) ?? WEBHOOK_PORT;
  return { name: install.service, namespace: install.namespace, port };
}

/** Where karpenter-crd aims conversion if it is given no values. */
export function crdChartDefault(today: Today): Address {
  const owner = crdOwner(today);
  const namespace = owner?.tool === 'helm' ? owner.namespace : installOf(today)?.namespace;
  return { ...MAIN_CHART_ADDRESS, ...(namespace && { namespace }) };
}

/** A CRD that serves both versions has made its choice of conversion, and keeps it. */
const hasChosen = (crd: Crd): boolean => conversionClient(crd) !== undefined || servedVersions(crd).length > 1;

const conversionAfter =
  (today: Today, release: Release, webhooks: boolean, service: Address) =>
  (crd: Crd): Crd['spec']['conversion'] => {
    const chosen =
      hasChosen(crd) &&
      (conversionClient(crd) || today.karpenter.release.webhooksOnByDefault || within(release.version, '>=1.0.0'));
    if (release.converts && chosen) return crd.spec.conversion;
    return release.converts && webhooks
      ? { strategy: 'Webhook', webhook: { clientConfig: { caBundle: undefined, service } } }
      : { strategy: 'None' };
  };

function crdAfter(crd: Crd, { version, converts }: Release, conversion: Crd['spec']['conversion']): Crd {
  if (!CONVERTED_CRDS.includes(nameOf(crd))) return crd;
  const storage = within(version, '>=1.0.0') ? 'v1' : 'v1beta1';
  const versions = (converts ? ['v1', 'v1beta1'] : [storage]).map((name) => ({
    name,
    served: true,
    storage: name === storage,
  }));
  const storedVersions = [...new Set([...crd.status.storedVersions, storage])];
  return { ...crd, spec: { ...crd.spec, versions, conversion }, status: { storedVersions } };
}

/** As 1.0 reads them: through the converter if one is at work, and otherwise just relabelled. */
function objectsAtV1(today: Today): Pick<ClusterState, 'nodePools' | 'nodeClaims'> {
  const { nodePools, nodeClaims, crds } = today.state;
  const apiVersion = 'karpenter.sh/v1';
  const converting =
    webhooksToday(today) &&
    itemsIfRead(crds).every((crd) => !CONVERTED_CRDS.includes(nameOf(crd)) || !hasChosen(crd) || conversionClient(crd));
  const stored = (readAt: string): boolean =>
    readAt !== apiVersion || within(today.karpenter.release.version, '<1.0.0');
  const refAfter = (ref: NodeClassRef, readAt: string): NodeClassRef =>
    converting && stored(readAt)
      ? { name: ref?.name, group: ref?.group || 'karpenter.k8s.aws', kind: ref?.kind || 'EC2NodeClass' }
      : ref;
  return {
    nodeClaims: mapped(nodeClaims, (claim) => ({
      ...claim,
      apiVersion,
      spec: { nodeClassRef: refAfter(claim.spec.nodeClassRef, claim.apiVersion) },
    })),
    nodePools: mapped(nodePools, ({ metadata, spec, ...pool }) => {
      const { kubelet, nodeClassRef } = spec.template.spec;
      const template = {
        ...spec.template,
        spec: { ...spec.template.spec, nodeClassRef: refAfter(nodeClassRef, pool.apiVersion) },
      };
      const annotations = { ...metadata.annotations, ...(kubelet && { [KUBELET_ANNOTATION]: '{}' }) };
      return { ...pool, apiVersion, metadata: { ...metadata, annotations }, spec: { ...spec, template } };
    }),
  };
}

/** How sure a read can be that the image is set apart from the chart, and so will not follow it. */
export function imagePin(today: Today): 'overriding' | 'set-by-hand' | undefined {
  const { version } = today.karpenter.release;
  const { digest, tagVersion, chartVersion } = installOf(today) ?? {};
  if ([tagVersion, chartVersion].some((claimed) => claimed && claimed !== version))
    return digest ? 'overriding' : 'set-by-hand';
  const foreign = digest && (!tagVersion || (knowsDigestOf(version) && !releaseOfDigest(digest)));
  return foreign ? 'set-by-hand' : undefined;
}

/** The chart is at `version`, and the binary is still today's. */
export function withImageKept(today: Today, version: string): Scene {
  const install = installOf(today);
  const tagVersion = install?.digest ? version : install?.tagVersion;
  return withRelease(today, today.karpenter.release.version, { chartVersion: version, tagVersion });
}
