/** What an audit has on an open finding whose fault it did not observe. */

import { readableSpan } from '../../base/time.ts';
import type { OpenFinding, Scene } from '../context/audit-context.ts';
import { readyReplicas } from '../context/replicas.ts';
import type { Aftermath } from '../findings/assessment.ts';
import { quietFor, silentSince } from '../matching/log-match.ts';
import type { Rule, Verdict } from './rule.ts';

export function aftermathOf(finding: OpenFinding, rule: Rule, verdict: Verdict<unknown>, scene: Scene): Aftermath {
  const own = verdict.aftermaths?.get(finding.subject);
  if (own) return own;
  if (verdict.outcome === 'unknown')
    return finding.shownByState ? { kind: 'unknown', reason: verdict.reason } : silenceOf(finding, rule, scene);
  const reason = verdict.outcome === 'fail' ? 'the cluster no longer shows it' : verdict.reason;
  return { kind: verdict.outcome === 'not-applicable' && rule.aboutSight ? 'moot' : 'recovery', reason };
}

/** A team's signature takes an error before any built-in rule does, so a new one can make a fault seem to stop. */
export const takenOver = ({ trace }: OpenFinding, { past }: Scene): Aftermath | undefined =>
  trace.last <= (past.signaturesChangedAt ?? Number.NEGATIVE_INFINITY)
    ? { kind: 'moot', reason: 'the signatures in the settings have changed since it was last seen' }
    : undefined;

/** Whether the log has been quiet for so long that a running controller would have repeated the error. */
export function silenceOf(finding: OpenFinding, rule: Pick<Rule, 'quiet' | 'quietWith'>, scene: Scene): Aftermath {
  const { clues, last } = finding.trace;
  const quiet = quietFor(rule, (field) => clues[field] !== undefined);
  if (!scene.logs.ok) return { kind: 'unknown', reason: 'the log was not read' };
  if (!silentSince(last, quiet, scene.logs))
    return { kind: 'unknown', reason: `the log has not yet been quiet for ${readableSpan(quiet)}` };
  if (readyReplicas(scene) === 0) return { kind: 'unknown', reason: 'no controller is running that could log it' };
  return takenOver(finding, scene) ?? { kind: 'silence', reason: `the log has been quiet for ${readableSpan(quiet)}` };
}
