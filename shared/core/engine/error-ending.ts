/** What shows that an error is over, and what only seems to. */

import { minutes } from '../../base/time.ts';
import type { AuditContext, OpenFinding } from '../context/audit-context.ts';
import type { Followup } from '../findings/assessment.ts';
import type { ErrorRule } from './error-rule.ts';
import { type Evidence, storedEvidence } from './evidence.ts';
import { noPodWaiting, objectsGone } from './state-checks.ts';
import { silenceOf, takenOver } from './unobserved.ts';

/** A failing reconcile is retried at least every 1,000 seconds. */
export const DEFAULT_QUIET = minutes(20);

/** Any error can turn up in these: in a condition, in a list that fails, or as a controller that is down. */
const SHOW_ANY_ERROR = ['nodePools', 'nodeClaims', 'nodeClasses', 'pods'] as const;

/** Events only repeat what is logged. */
export const showsInObjects = ({ shownBy = [] }: ErrorRule): boolean => shownBy.some((kind) => kind !== 'events');

export const sawState = ({ shownBy = [] }: ErrorRule, { state }: AuditContext): boolean =>
  shownBy.length > 0 && shownBy.every((kind) => state[kind].ok);

/** What in the cluster shows that the error is over, if anything does. A condition that holds now is never overruled. */
export function endOf(rule: ErrorRule, one: Evidence, context: AuditContext): Followup | undefined {
  if (one.current) return undefined;
  const recovery = rule.refutedBy?.(one, context) ?? objectsGone(one, context);
  if (recovery) return { kind: 'recovery', reason: recovery };
  const moot = rule.mootBy?.(one, context);
  return moot ? { kind: 'moot', reason: moot } : undefined;
}

/** For an open finding that neither the log nor the cluster reports any more. */
export function afterErrors(rule: ErrorRule, finding: OpenFinding, context: AuditContext): Followup {
  const stored = storedEvidence(finding, rule);
  const end = endOf(rule, stored, context);
  if (end) return end;
  const byOwnSignature = takenOver(finding, context);
  const harm = rule.confirmedBy?.(stored, context);
  if (harm) return byOwnSignature ?? { kind: 'harm', reason: harm };
  if (finding.shownByState && showsInObjects(rule) && !sawState(rule, context))
    return { kind: 'unknown', reason: 'the objects that showed it were not read' };

  const silence = silenceOf(finding, { quiet: rule.quiet ?? DEFAULT_QUIET, quietWith: rule.quietWith }, context);
  const goneFromState = rule.shownBy
    ? sawState(rule, context) && (finding.shownByState || !finding.logged)
    : finding.shownByState && SHOW_ANY_ERROR.every((kind) => context.state[kind].ok);
  if (!rule.onDemand?.(stored.fields)) {
    if (goneFromState) return byOwnSignature ?? { kind: 'recovery', reason: 'the cluster no longer shows it' };
    return finding.shownByState ? { kind: 'unknown', reason: 'nothing shows that it has since worked' } : silence;
  }

  // An error that comes only with a launch also stops when nothing is launched.
  const hasStopped = goneFromState || silence.kind !== 'unknown';
  const unproven = 'the error has stopped, but nothing shows that a launch has worked since';
  if (!hasStopped) return silence;
  if (!finding.firing) return { kind: 'moot', reason: unproven };
  if (!context.state.pendingPods.ok)
    return silence.kind === 'silence' ? { kind: 'silence', reason: unproven, inconclusive: true } : silence;
  const noDemand = noPodWaiting(stored, context);
  if (noDemand) return { kind: 'moot', reason: noDemand };
  return byOwnSignature ?? { kind: 'unknown', reason: `${unproven}, and pods still wait` };
}
