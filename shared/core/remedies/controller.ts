/** Steps that look at, restart or reconfigure the controller. */

import { unique } from '../../base/collections.ts';
import { sh } from '../../base/shell.ts';
import { type AuditContext, installOf } from '../context/audit-context.ts';
import type { Step } from '../findings/finding.ts';
import { applyChart, placeOf } from './charts.ts';
import { disruptive, kubectl, safe } from './commands.ts';
import { describeValues, type Values } from './helm.ts';

export function checkLog(context: AuditContext, phrases: readonly string[], since = '5m'): Step {
  const install = installOf(context);
  if (!install) return safe("After five minutes, check that the error has stopped in Karpenter's log.");
  const log = kubectl(context)`logs -n ${install.namespace} -l ${install.selector} --since=${since} --tail=-1`;
  const patterns = unique(phrases)
    .slice(0, 4)
    .flatMap((phrase) => ['-e', phrase]);
  return safe('After five minutes, check that the error has stopped.', `${log} | ${sh`grep -F ${patterns}`}`);
}

/** A step on the Deployment, which has a command only where the install was read. */
function onDeployment(context: AuditContext, verb: string[], flags: string[] = []): string | undefined {
  const install = installOf(context);
  return install && kubectl(context)`${verb} deployment ${install.deployment} ${['-n', install.namespace, ...flags]}`;
}

export const restart = (context: AuditContext, why = ''): Step =>
  disruptive(`Restart the controller${why}. Running nodes stay.`, onDeployment(context, ['rollout', 'restart']));

export const checkReady = (context: AuditContext): Step =>
  safe(
    "Check that the controller's pods become ready.",
    onDeployment(context, ['rollout', 'status'], ['--timeout=3m']),
  );

/** Changes chart values, and nothing else. */
export function setValues(context: AuditContext, purpose: string, values: Values, onlyIf?: string): Step[] {
  const version = context.karpenter.release?.version;
  const owner = installOf(context)?.owner;
  if (version && owner?.tool === 'helm') return applyChart(context, purpose, { version, values, onlyIf });
  const place = placeOf(owner) ?? "the chart's values";
  return [disruptive(`${purpose} In ${place}, set ${describeValues(values)}.`, undefined, onlyIf)];
}

/** Installs the chart of the running release, which brings its RBAC and webhooks back in line. The image stays. */
export function reinstall(context: AuditContext, purpose: string, values: Values = {}): Step[] {
  const version = context.karpenter.release?.version;
  if (version) return applyChart(context, purpose, { version, values });
  return [disruptive(`${purpose} Install the published chart of the running release.`)];
}
