/** What an audit has on an open finding whose fault it did not observe. */

import { readableSpan } from '../../base/time.ts';
import type { AuditContext, OpenFinding } from '../context/audit-context.ts';
import { readyReplicas } from '../context/replicas.ts';
import type { Followup } from '../findings/assessment.ts';
import { quietFor, silentSince } from '../matching/log-match.ts';
import type { Rule, Verdict } from './rule.ts';

export function followupOf(
  finding: OpenFinding,
  rule: Rule,
  verdict: Verdict<unknown>,
  context: AuditContext,
): Followup {
  const own = verdict.followups?.get(finding.subject);
  if (own) return own;
  if (verdict.outcome === 'unknown')
    return finding.shownByState ? { kind: 'unknown', reason: verdict.reason } : silenceOf(finding, rule, context);
  const reason = verdict.outcome === 'fail' ? 'the cluster no longer shows it' : verdict.reason;
  return { kind: verdict.outcome === 'not-applicable' && rule.selfMonitoring ? 'moot' : 'recovery', reason };
}

/** A custom signature matches an error before any built-in rule does, so a new one can make a fault seem to stop. */
export const takenOver = ({ trace }: OpenFinding, { past }: AuditContext): Followup | undefined =>
  trace.last <= (past.signaturesChangedAt ?? Number.NEGATIVE_INFINITY)
    ? { kind: 'moot', reason: 'the signatures in the settings have changed since it was last seen' }
    : undefined;

/** Whether the log has been quiet for so long that a running controller would have repeated the error. */
export function silenceOf(
  finding: OpenFinding,
  rule: Pick<Rule, 'quiet' | 'quietWith'>,
  context: AuditContext,
): Followup {
  const { fields, last } = finding.trace;
  const quiet = quietFor(rule, (field) => fields[field] !== undefined);
  if (!context.logs.ok) return { kind: 'unknown', reason: 'the log was not read' };
  if (!silentSince(last, quiet, context.logs))
    return { kind: 'unknown', reason: `the log has not yet been quiet for ${readableSpan(quiet)}` };
  if (readyReplicas(context) === 0) return { kind: 'unknown', reason: 'no controller is running that could log it' };
  return (
    takenOver(finding, context) ?? { kind: 'silence', reason: `the log has been quiet for ${readableSpan(quiet)}` }
  );
}
