import { type AuditContext, installOf } from '../context/audit-context.ts';
import type { Step } from '../findings/finding.ts';
import { within } from '../karpenter/releases.ts';
import { releaseOf } from '../karpenter/webhooks.ts';
import { installBoth, installController, matchCrds } from '../remedies/charts.ts';
import { destructive, disruptive, inCluster } from '../remedies/commands.ts';
import { checkReady } from '../remedies/controller.ts';
import { aws } from '../remedies/objects.ts';
import type { Hop } from './path.ts';

/** How to take a step from where the cluster is today. */
export function instructionsFor({ moves, to: { karpenter, kubernetes = '' } }: Hop, today: AuditContext): Step[] {
  return moves === 'karpenter'
    ? inCluster(today, [...upgradeCharts(today, karpenter), checkReady(today)])
    : [upgradeControlPlane(today, kubernetes)];
}

/** The CRDs go first, unless they would call a converter that today's controller may not have. */
function upgradeCharts(today: AuditContext, version: string): Step[] {
  const purpose = `Upgrade the controller to ${version}.`;
  if (releaseOf(version).converts && within(version, '<1.0.0')) return installBoth(today, version, purpose);
  return [
    ...matchCrds(today, `Upgrade the CRDs to ${version}.`, version),
    ...installController(today, version, purpose, releaseOf(version).converts ? { 'webhook.enabled': true } : {}),
  ];
}

function upgradeControlPlane(today: AuditContext, version: string): Step {
  const name = today.cluster.account ? today.cluster.name : installOf(today)?.clusterName;
  const text = `Upgrade the control plane to ${version}, through whatever manages it. It cannot be undone.`;
  return name
    ? destructive(
        text,
        aws(today)`eks update-cluster-version --name ${name} --kubernetes-version ${version}`,
        `the AWS account and region are this cluster's, and its workloads and add-ons are ready for ${version}`,
      )
    : disruptive(text);
}
