/** Steps that look at, restart or reconfigure the controller. */

import { unique } from '../../base/collections.ts';
import { sh } from '../../base/shell.ts';
import { installOf, type Scene } from '../context/audit-context.ts';
import type { Step } from '../findings/finding.ts';
import { applyChart, placeOf } from './charts.ts';
import { disruptive, kubectl, safe } from './commands.ts';
import { describeValues, type Values } from './helm.ts';

export function checkLog(scene: Scene, phrases: readonly string[], since = '5m'): Step {
  const install = installOf(scene);
  if (!install) return safe("After five minutes, check that the error has stopped in Karpenter's log.");
  const log = kubectl(scene)`logs -n ${install.namespace} -l ${install.selector} --since=${since} --tail=-1`;
  const patterns = unique(phrases)
    .slice(0, 4)
    .flatMap((phrase) => ['-e', phrase]);
  return safe('After five minutes, check that the error has stopped.', `${log} | ${sh`grep -F ${patterns}`}`);
}

/** A step on the Deployment, which has a command only where the install was read. */
function onDeployment(scene: Scene, verb: string[], flags: string[] = []): string | undefined {
  const install = installOf(scene);
  return install && kubectl(scene)`${verb} deployment ${install.deployment} ${['-n', install.namespace, ...flags]}`;
}

export const restart = (scene: Scene, why = ''): Step =>
  disruptive(`Restart the controller${why}. Running nodes stay.`, onDeployment(scene, ['rollout', 'restart']));

export const checkReady = (scene: Scene): Step =>
  safe("Check that the controller's pods become ready.", onDeployment(scene, ['rollout', 'status'], ['--timeout=3m']));

/** Changes chart values, and nothing else. */
export function setValues(scene: Scene, purpose: string, values: Values, onlyIf?: string): Step[] {
  const version = scene.karpenter.release?.version;
  const owner = installOf(scene)?.owner;
  if (version && owner?.tool === 'helm') return applyChart(scene, purpose, { version, values, onlyIf });
  const place = placeOf(owner) ?? "the chart's values";
  return [disruptive(`${purpose} In ${place}, set ${describeValues(values)}.`, undefined, onlyIf)];
}

/** Installs the chart of the release that runs, which brings its RBAC and webhooks back in line. The image stays. */
export function reinstall(scene: Scene, purpose: string, values: Values = {}): Step[] {
  const version = scene.karpenter.release?.version;
  if (version) return applyChart(scene, purpose, { version, values });
  return [disruptive(`${purpose} Install the published chart of the release that runs.`)];
}
