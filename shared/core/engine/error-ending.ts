/** What shows that an error is over, and what only seems to. */

import { minutes } from '../../base/time.ts';
import type { OpenFinding, Scene } from '../context/audit-context.ts';
import type { Aftermath } from '../findings/assessment.ts';
import type { ErrorRule } from './error-rule.ts';
import { type Case, rememberedCase } from './evidence.ts';
import { noPodWaiting, objectsGone } from './state-checks.ts';
import { silenceOf, takenOver } from './unobserved.ts';

/** A failing reconcile is retried at least every 1,000 seconds. */
export const USUAL_QUIET = minutes(20);

/** Any error can turn up in these: in a condition, in a list that fails, or as a controller that is down. */
const SHOW_ANY_ERROR = ['nodePools', 'nodeClaims', 'nodeClasses', 'pods'] as const;

/** Events only repeat what is logged. */
export const showsInObjects = ({ shownBy = [] }: ErrorRule): boolean => shownBy.some((kind) => kind !== 'events');

export const sawState = ({ shownBy = [] }: ErrorRule, { state }: Scene): boolean =>
  shownBy.length > 0 && shownBy.every((kind) => state[kind].ok);

/** What in the cluster ends a case, if anything does. A condition that holds now is never overruled. */
export function endOf(rule: ErrorRule, one: Case, scene: Scene): Aftermath | undefined {
  if (one.current) return undefined;
  const recovery = rule.refutedBy?.(one, scene) ?? objectsGone(one, scene);
  if (recovery) return { kind: 'recovery', reason: recovery };
  const moot = rule.mootBy?.(one, scene);
  return moot ? { kind: 'moot', reason: moot } : undefined;
}

/** For an open finding of which neither the log nor the cluster says a word any more. */
export function afterErrors(rule: ErrorRule, finding: OpenFinding, scene: Scene): Aftermath {
  const remembered = rememberedCase(finding, rule);
  const end = endOf(rule, remembered, scene);
  if (end) return end;
  const byOwnSignature = takenOver(finding, scene);
  const harm = rule.confirmedBy?.(remembered, scene);
  if (harm) return byOwnSignature ?? { kind: 'harm', reason: harm };
  if (finding.shownByState && showsInObjects(rule) && !sawState(rule, scene))
    return { kind: 'unknown', reason: 'the objects that showed it were not read' };

  const silence = silenceOf(finding, { quiet: rule.quiet ?? USUAL_QUIET, quietWith: rule.quietWith }, scene);
  const goneFromState = rule.shownBy
    ? sawState(rule, scene) && (finding.shownByState || !finding.logged)
    : finding.shownByState && SHOW_ANY_ERROR.every((kind) => scene.state[kind].ok);
  if (!rule.onDemand?.(remembered.clues)) {
    if (goneFromState) return byOwnSignature ?? { kind: 'recovery', reason: 'the cluster no longer shows it' };
    return finding.shownByState ? { kind: 'unknown', reason: 'nothing shows that it has since worked' } : silence;
  }

  // An error that comes only with a launch also stops when nothing is launched.
  const hasStopped = goneFromState || silence.kind !== 'unknown';
  const unproven = 'the error has stopped, but nothing shows that a launch has worked since';
  if (!hasStopped) return silence;
  if (!finding.firing) return { kind: 'moot', reason: unproven };
  if (!scene.state.pendingPods.ok)
    return silence.kind === 'silence' ? { kind: 'silence', reason: unproven, inconclusive: true } : silence;
  const noDemand = noPodWaiting(remembered, scene);
  if (noDemand) return { kind: 'moot', reason: noDemand };
  return byOwnSignature ?? { kind: 'unknown', reason: `${unproven}, and pods still wait` };
}
