/** Steps that change Karpenter's charts, through whichever tool owns them. */

import { type AuditContext, installOf } from '../context/audit-context.ts';
import type { Step } from '../findings/finding.ts';
import type { Install } from '../karpenter/install.ts';
import { type GitOpsOwner, type HelmOwner, isGitOps, type Owner, ownerOf } from '../karpenter/owner.ts';
import { chartOf, lineOf, within } from '../karpenter/releases.ts';
import { V1_STOP } from '../karpenter/upgrades.ts';
import { ALPHA_CRDS, CONVERTED_CRDS, releaseOf } from '../karpenter/webhooks.ts';
import { type Metadata, nameOf } from '../model/objects.ts';
import { itemsIfRead } from '../model/read.ts';
import { disruptive, kubectl, safe } from './commands.ts';
import { describeValues, helmUpgrade, imageChange, mirrorOf, type Values } from './helm.ts';

export const toolName = (owner: GitOpsOwner): string => (owner.tool === 'argocd' ? 'Argo CD' : 'Flux');

/** The place in Git to change, as in `the Argo CD application prod-karpenter`. */
export function sourceOf(owner: GitOpsOwner): string {
  const name = owner.tool === 'argocd' ? owner.application : [owner.namespace, owner.name].filter(Boolean).join('/');
  return `the ${toolName(owner)} ${owner.tool === 'argocd' ? 'application' : owner.kind} ${name || 'that owns it'}`;
}

const releaseName = ({ release, byTerraform }: HelmOwner): string =>
  byTerraform ? `Terraform's helm_release ${release}` : `the Helm release ${release}`;

/** Where a lasting change to an object is made, if a tool owns it. */
export function placeOf(owner: Owner | undefined): string | undefined {
  if (isGitOps(owner)) return sourceOf(owner);
  return owner?.tool === 'helm' ? releaseName(owner) : undefined;
}

/** Marks a direct change that the object's owner will undo. */
export function stopgap(owner: Owner | undefined, step: Step): Step {
  if (!owner || owner.tool === 'none') return step;
  const undoing = isGitOps(owner)
    ? `${toolName(owner)} will revert it`
    : `the next upgrade of ${releaseName(owner)} may revert it`;
  return { ...step, text: `${step.text} This is a stopgap: ${undoing} until the next step is done.` };
}

/** A release with more than the controller in it comes from a wrapper chart. Replacing that chart deletes the rest. */
function wrapsKarpenter({ release, namespace }: HelmOwner, { state }: AuditContext): boolean {
  return [state.crds, state.nodePools, state.nodeClasses, state.provisioners]
    .flatMap((list) => itemsIfRead<{ metadata: Metadata }>(list))
    .map(({ metadata }) => ownerOf(metadata))
    .some((owner) => owner.tool === 'helm' && owner.release === release && owner.namespace === namespace);
}

interface ChartChange {
  version: string;
  values: Values;
  /** Whether the image is to follow the chart. Otherwise it stays as the values have it. */
  unpinImage?: boolean;
  onlyIf?: string;
}

/** Applies the published controller chart with the values in use. There is a command only if Helm alone owns it. */
export function applyChart(
  context: AuditContext,
  purpose: string,
  { version, values, unpinImage, onlyIf }: ChartChange,
): Step[] {
  const owner = installOf(context)?.owner;
  if (owner?.tool === 'helm' && !owner.byTerraform && !wrapsKarpenter(owner, context)) {
    const image = unpinImage ? imageChange(context, version) : undefined;
    const upgrade = { owner, chart: 'karpenter' as const, version, values: { ...image?.values, ...values } };
    return [
      helmUpgrade(context, upgrade, `${purpose} The controller restarts; running nodes stay.`, onlyIf ?? image?.onlyIf),
    ];
  }
  const chart = chartOf('karpenter', version);
  const [place, mirror] = [placeOf(owner), mirrorOf(context)];
  const sentences = [
    purpose,
    `${place ? `In ${place}` : "Wherever Karpenter's manifests come from"}, use the chart ${chart.source.at(-1)} at ${chart.version}${withValues(values)}.`,
    unpinImage && "Remove any override of the image's tag or digest.",
    unpinImage && mirror && `Keep the repository ${mirror}, which must have that release's image.`,
  ];
  return [disruptive(sentences.filter(Boolean).join(' '), undefined, onlyIf)];
}

const withValues = (values: Values): string =>
  Object.keys(values).length > 0 ? `, with ${describeValues(values)}` : '';

/** Installs the controller at `version`: its published chart, and its image from the repository in use. */
export const installController = (
  context: AuditContext,
  version: string,
  purpose: string,
  values: Values = {},
): Step[] => applyChart(context, purpose, { version, values, unpinImage: true });

/** Whoever applies the CRDs. Those that a GitOps tool takes from the main chart may have no owner label. */
export function crdOwner(context: AuditContext): Owner | undefined {
  const crds = itemsIfRead(context.state.crds);
  const crd = crds.find((one) => CONVERTED_CRDS.includes(nameOf(one))) ?? crds[0];
  const owner = crd && ownerOf(crd.metadata);
  const installer = installOf(context)?.owner;
  return owner?.tool === 'none' && isGitOps(installer) ? installer : owner;
}

/** A cluster has these only if its CRDs are from that release or later. karpwatch does not read them. */
const LATER_CRDS = [
  { name: 'nodeoverlays.karpenter.sh', since: '1.7.0' },
  { name: 'capacitybuffers.autoscaling.x-k8s.io', since: '1.14.0' },
];

/** The CRDs that the running release cannot start without. */
function existingCrds({ karpenter: { release } }: AuditContext): string[] {
  const runs = (range: string): boolean => within(release?.version ?? '1.0.0', range);
  return [
    ...(runs('<0.33.0') ? ALPHA_CRDS : []),
    ...(runs('0.28 - 0.32') ? ['machines.karpenter.sh'] : []),
    ...(runs('>=0.32.0') ? CONVERTED_CRDS : []),
  ];
}

/** Installs the CRD chart with conversion pointed at the controller. The main chart's CRDs always use kube-system. */
export function installCrds(
  context: AuditContext,
  install: Install,
  version: string,
  purpose: string,
  port?: number,
): Step[] {
  const owner = crdOwner(context) ?? install.owner;
  const chart = chartOf('karpenter-crd', version);
  const conversion: Values = {
    'webhook.enabled': true,
    'webhook.serviceName': install.service,
    'webhook.serviceNamespace': install.namespace,
    ...(port === undefined || port === 8443 ? {} : { 'webhook.port': port }),
  };
  const values = releaseOf(version).converts ? conversion : {};
  const use = `take the CRDs from the chart ${chart.source.at(-1)} at ${chart.version}${withValues(values)}`;
  if (isGitOps(owner)) {
    const isOwnSource = !isGitOps(install.owner) || sourceOf(install.owner) !== sourceOf(owner);
    const skip = owner.tool === 'argocd' ? 'skipCrds: true' : 'crds: Skip';
    return [
      disruptive(
        `${purpose} ${isOwnSource ? 'In' : 'Beside'} ${sourceOf(owner)}, ${use}. Set ${skip} on the main chart, and make sure that nothing prunes the CRDs.`,
      ),
    ];
  }
  const controller = install.owner.tool === 'helm' ? install.owner : undefined;
  if (owner.tool === 'helm') {
    // A chart that wraps both of Karpenter's has one release, which the CRD chart alone must not replace.
    return owner.byTerraform || owner.release === controller?.release
      ? [disruptive(`${purpose} In ${releaseName(owner)}, ${use}.`)]
      : [helmUpgrade(context, { owner, chart: 'karpenter-crd', version, values }, purpose)];
  }
  if (!controller) return [disruptive(`${purpose} From now on, ${use}.`)];

  const adopter = { ...controller, release: 'karpenter-crd', namespace: install.namespace };
  return [
    ...adoptCrds(context, adopter),
    controller.byTerraform
      ? disruptive(
          `${purpose} In Terraform, add a helm_release named ${adopter.release} in ${adopter.namespace}, and ${use}.`,
        )
      : helmUpgrade(context, { owner: adopter, chart: 'karpenter-crd', version, values }, purpose),
  ];
}

function adoptCrds(context: AuditContext, { release, namespace }: HelmOwner): Step[] {
  const adopt = (crds: string[]): string =>
    [
      kubectl(context)`label crd ${crds} app.kubernetes.io/managed-by=Helm --overwrite`,
      kubectl(
        context,
      )`annotate crd ${crds} meta.helm.sh/release-name=${release} meta.helm.sh/release-namespace=${namespace} --overwrite`,
    ].join(' && ');
  return [
    safe('Let Helm take over the existing CRDs.', adopt(existingCrds(context))),
    ...LATER_CRDS.filter(({ since }) => within(context.karpenter.release?.version ?? '1.0.0', `>=${since}`)).map(
      ({ name }) => safe(`Do the same for ${name}. If it is not found, continue.`, adopt([name])),
    ),
  ];
}

/** Brings the CRDs to `version`, or to the running release. Helm never upgrades those of the main chart. */
export function matchCrds(
  context: AuditContext,
  purpose: string,
  version = context.karpenter.release?.version,
): Step[] {
  const install = installOf(context);
  if (install && version && within(version, '>=0.32.0')) return installCrds(context, install, version, purpose);
  return [disruptive(`${purpose} Take them from the karpenter-crd chart of ${version ?? 'the running release'}.`)];
}

/** Moves both charts to `version`, with conversion on if it has any. The controller goes first: the CRDs will call it. */
export const installBoth = (context: AuditContext, version: string, purpose: string): Step[] => [
  ...installController(context, version, purpose, releaseOf(version).converts ? { 'webhook.enabled': true } : {}),
  ...matchCrds(context, `Bring the CRDs to ${version} too.`, version),
];

/** Steps to reach a stop on the upgrade path. They have commands only if it is the next stop. */
export function stopAt(context: AuditContext, stop: string, purpose: string): Step[] {
  const version = context.karpenter.release?.version;
  return version && lineOf(version) === lineOf(stop)
    ? installBoth(context, stop, `First run ${stop}, ${purpose}.`)
    : [disruptive(`First follow the upgrade path to ${stop}, ${purpose}.`)];
}

/** Goes before steps that work only once objects are stored at v1. */
export const onceOnV1 = (version: string): Step[] =>
  within(version, '<1.0.0')
    ? [disruptive(`First follow the upgrade path to ${V1_STOP}. Only then do the steps below.`)]
    : [];
