/** How Karpenter is installed today, which decides what an upgrade will change. */

import { type AuditContext, installOf } from '../context/audit-context.ts';
import { isGitOps } from '../karpenter/owner.ts';
import { knowsDigestOf, releaseOfDigest, within } from '../karpenter/releases.ts';
import type { Release } from '../karpenter/webhooks.ts';
import { itemsIfRead } from '../model/read.ts';
import { crdOwner, sourceOf } from '../remedies/charts.ts';

/** A cluster whose release is known. */
export type Today = AuditContext & { karpenter: { release: Release } };

/** Whether the chart runs webhooks today. If the variable cannot be read, the webhook port decides. */
export function webhooksToday(today: Today): boolean {
  const install = installOf(today);
  const { version, webhooksOnByDefault } = today.karpenter.release;
  if (!install || within(version, '<0.32.0')) return webhooksOnByDefault;
  return install.webhooks !== 'off' && install.chartHasWebhooks;
}

/** Helm marks what it renders from a template, but not what it takes from the main chart's crds/ folder. */
const fromTemplate = ({ state }: AuditContext): boolean =>
  itemsIfRead(state.crds).some(({ metadata }) => 'meta.helm.sh/release-name' in metadata.annotations);

/** Whether a tool applies the CRDs again at each upgrade. Helm does not for crds/, and by default nor does Flux. */
export function crdsFollow(today: AuditContext): boolean {
  const owner = crdOwner(today);
  return fromTemplate(today) || owner?.tool === 'argocd' || (owner?.tool === 'flux' && owner.kind === 'Kustomization');
}

/** Flux upgrades CRDs if its HelmRelease says so, which karpwatch does not read. */
export const crdsSurelyStay = (today: AuditContext): boolean => !crdsFollow(today) && crdOwner(today)?.tool !== 'flux';

/** Whether the CRDs come from karpenter-crd, the only source whose conversion target can be set. */
export function hasCrdChart(today: AuditContext): boolean {
  const [crds, controller] = [crdOwner(today), installOf(today)?.owner];
  return fromTemplate(today) || (isGitOps(crds) && !(isGitOps(controller) && sourceOf(controller) === sourceOf(crds)));
}

/** Whether the values pin the image, so that a chart upgrade leaves it: certainly, or only probably. */
export function imagePin(today: Today): 'overriding' | 'set-by-hand' | undefined {
  const { version } = today.karpenter.release;
  const { digest, tagVersion, chartVersion } = installOf(today) ?? {};
  if ([tagVersion, chartVersion].some((claimed) => claimed && claimed !== version))
    return digest ? 'overriding' : 'set-by-hand';
  const foreign = digest && (!tagVersion || (knowsDigestOf(version) && !releaseOfDigest(digest)));
  return foreign ? 'set-by-hand' : undefined;
}
