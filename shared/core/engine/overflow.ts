/** Limits a fault with hundreds of subjects to a few findings, without losing any subject. */

import { listed, plural } from '../../base/text.ts';
import type { AuditContext, OpenFinding } from '../context/audit-context.ts';
import { confidenceRank, severityRank } from '../findings/finding.ts';
import { ageOf } from './observation.ts';
import type { Fault, Rule } from './rule.ts';

const MAX_OWN_FINDINGS = 10;

export const OVERFLOW = 'further subjects';

/**
 * A subject that has its own open finding keeps it. Those past the limit share one, which has the text of the
 * most urgent. While that is open none moves out of it, or every fix would set off a new alert.
 */
export function withOverflow(
  rule: Rule,
  faults: Fault<unknown>[],
  open: OpenFinding[],
  context: AuditContext,
): Fault<unknown>[] {
  const known = new Set(open.map(({ subject }) => subject));
  const overflowing = open.some(({ subject, firing }) => subject === OVERFLOW && firing);
  if (faults.length <= MAX_OWN_FINDINGS && !overflowing) return faults;

  const ranked = faults
    .map((fault) => ({ fault, rank: rankOf(rule, fault, context) }))
    .sort((a, b) => b.rank - a.rank || (a.fault.subject < b.fault.subject ? -1 : 1))
    .map(({ fault }) => fault);
  const kept = ranked.filter(({ subject }) => known.has(subject));
  const others = ranked.filter(({ subject }) => !known.has(subject));
  const room = overflowing ? 0 : Math.max(0, MAX_OWN_FINDINGS - kept.length);
  const rest = others.slice(room);
  return [...kept, ...others.slice(0, room), ...(rest[0] ? [shared(rest[0], rest)] : [])];
}

/** Those that fire now come first, and then the most severe and most certain. */
function rankOf(rule: Rule, fault: Fault<unknown>, context: AuditContext): number {
  const { until, since = until, grace } = ageOf(rule, fault, context);
  const due = until - since >= grace;
  return 100 * Number(due) + 10 * severityRank(fault.severity ?? rule.severity) + confidenceRank(fault.confidence);
}

function shared(first: Fault<unknown>, all: Fault<unknown>[]): Fault<unknown> {
  const subjects = all.map(({ subject }) => subject);
  const scopes = all.map(({ links }) => links?.scope ?? []);
  return {
    ...first,
    subject: OVERFLOW,
    alsoFor: all.length - 1,
    objects: all.flatMap(({ objects = [] }) => objects),
    evidence: [
      `This finding stands for ${plural(all.length, 'subject')}: ${listed(subjects)}.`,
      ...(first.evidence ?? []),
    ],
    links: { ...first.links, scope: scopes.some(({ length }) => length === 0) ? [] : scopes.flat() },
  };
}
