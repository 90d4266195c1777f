/**
 * The cluster as it would be with today's objects and another release. This models only what the charts and the API
 * server do. It leaves out what an earlier step would fix over time, because a pull request can skip that step.
 */

import { unique } from '../../base/collections.ts';
import { type AuditContext, installOf } from '../context/audit-context.ts';
import type { Install } from '../karpenter/install.ts';
import { ownerOf } from '../karpenter/owner.ts';
import { within } from '../karpenter/releases.ts';
import { KUBELET_ANNOTATION } from '../karpenter/upgrades.ts';
import { ADMISSION_WEBHOOK_NAMES, CONVERTED_CRDS, type Release, releaseOf } from '../karpenter/webhooks.ts';
import { NO_LOG } from '../model/log.ts';
import {
  type Crd,
  conversionClient,
  type NodeClassRef,
  nameOf,
  type Service,
  servedVersions,
  type WebhookConfig,
} from '../model/objects.ts';
import { itemsIfRead, narrowed, type Read, read } from '../model/read.ts';
import type { ClusterState } from '../model/state.ts';
import { crdOwner } from '../remedies/charts.ts';
import { hasCrdChart, type Today, webhooksToday } from './today.ts';

type Address = { name: string; namespace: string; port: number };

const WEBHOOK_PORT = { name: 'https-webhook', port: 8443 };
const MAIN_CHART_ADDRESS = { name: 'karpenter', namespace: 'kube-system', port: 8443 };

const mapped = <T>(list: Read<T[]>, change: (item: T) => T): Read<T[]> =>
  list.ok ? read(list.value.map(change)) : list;

/** Today's context with another release, and any changes to `install` and `state`. */
export function withRelease(
  today: Today,
  version: string,
  install: Partial<Install> = {},
  state: Partial<ClusterState> = {},
): AuditContext {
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

/** Both charts are at `version`. New conversion goes to `address`, by default the one that the CRDs' source gives. */
export function afterUpgrade(today: Today, version: string, address?: Address): AuditContext {
  const { state } = today;
  const release = releaseOf(version);
  const webhooks = webhooksAfter(today, release);
  const services = mapped(state.services, (service) => serviceAfter(service, today, webhooks));
  const target = address ?? addressFromSource(today, services);
  const crds = mapped(state.crds, (crd) => crdAfter(crd, release, conversionAfter(crd, today, release, target)));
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

/** A non-default setting is kept. At 1.0 off is kept too, since wrongly assuming on would hide permanent damage. */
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

function addressFromSource(today: Today, services: Read<Service[]>): Address {
  const install = installOf(today);
  if (!install || !hasCrdChart(today)) return MAIN_CHART_ADDRESS;
  const ports = itemsIfRead(services).find((service) => isOwn(service, install))?.spec.ports;
  const { port } = ports?.find(({ name }) => name === WEBHOOK_PORT.name) ?? WEBHOOK_PORT;
  return { name: install.service, namespace: install.namespace, port };
}

/** The conversion target of karpenter-crd with default values. */
export function crdChartDefault(today: Today): Address {
  const owner = crdOwner(today);
  const namespace = owner?.tool === 'helm' ? owner.namespace : installOf(today)?.namespace;
  return { ...MAIN_CHART_ADDRESS, ...(namespace && { namespace }) };
}

const servesBothUnconverted = (crd: Crd): boolean =>
  CONVERTED_CRDS.includes(nameOf(crd)) && servedVersions(crd).length > 1 && !conversionClient(crd);

/** Conversion keeps its target. Like the webhook, it stays off if it was turned off, or at 1.0. */
function conversionAfter(crd: Crd, today: Today, release: Release, service: Address): Crd['spec']['conversion'] {
  if (release.converts && conversionClient(crd)) return crd.spec.conversion;
  const staysOff =
    servesBothUnconverted(crd) && (today.karpenter.release.webhooksOnByDefault || within(release.version, '>=1.0.0'));
  return release.converts && webhooksAfter(today, release) && !staysOff
    ? { strategy: 'Webhook', webhook: { clientConfig: { caBundle: undefined, service } } }
    : { strategy: 'None' };
}

function crdAfter(crd: Crd, { version, converts }: Release, conversion: Crd['spec']['conversion']): Crd {
  if (!CONVERTED_CRDS.includes(nameOf(crd))) return crd;
  const storage = within(version, '>=1.0.0') ? 'v1' : 'v1beta1';
  const versions = (converts ? ['v1', 'v1beta1'] : [storage]).map((name) => ({
    name,
    served: true,
    storage: name === storage,
  }));
  const storedVersions = unique([...crd.status.storedVersions, storage]);
  return { ...crd, spec: { ...crd.spec, versions, conversion }, status: { storedVersions } };
}

/** As 1.0 reads them: through the converter if one is running, and otherwise just relabelled. */
function objectsAtV1(today: Today): Pick<ClusterState, 'nodePools' | 'nodeClaims'> {
  const { nodePools, nodeClaims, crds } = today.state;
  const apiVersion = 'karpenter.sh/v1';
  const converting = webhooksToday(today) && !itemsIfRead(crds).some(servesBothUnconverted);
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

/** The chart is at `version`, and the binary is still today's. */
export function withImageKept(today: Today, version: string): AuditContext {
  const install = installOf(today);
  const tagVersion = install?.digest ? version : install?.tagVersion;
  return withRelease(today, today.karpenter.release.version, { chartVersion: version, tagVersion });
}
