/**
 * Most rules start from an error message, in the log or repeated by the cluster. This builds the check for such a
 * rule, so that it need only say what the error looks like and what in the cluster proves or disproves it.
 */

import type { AuditContext, OpenFinding } from '../context/audit-context.ts';
import type { Followup } from '../findings/assessment.ts';
import type { FindingText, ObjectRef, Severity, Step } from '../findings/finding.ts';
import type { Links } from '../findings/folding.ts';
import type { FieldValues } from '../matching/classifier.ts';
import type { LogMatch } from '../matching/log-match.ts';
import { launchContext } from '../matching/record-fields.ts';
import type { StatusMatch } from '../matching/status-match.ts';
import type { Kind } from '../model/state.ts';
import { checkLog } from '../remedies/controller.ts';
import { afterErrors, endOf, sawState, showsInObjects, USUAL_QUIET } from './error-ending.ts';
import { faultOf } from './error-fault.ts';
import { type Evidence, evidenceBySubject, type Subjects } from './evidence.ts';
import { defineRule, type Rule, type Verdict } from './rule.ts';
import type { StateCheck } from './state-checks.ts';

type Optional =
  | 'graceOfHarm'
  | 'quiet'
  | 'quietWith'
  | 'explainedBy'
  | 'references'
  | 'details'
  | 'fieldsOf'
  | 'decisiveFields'
  | 'ruledOut'
  | 'describeBeforeUpgrade';
type Shared = Pick<Rule, 'id' | 'summary' | 'confirm' | 'severity' | 'grace' | 'signatures'> &
  Partial<Pick<Rule<FieldValues>, Optional>>;

export interface ErrorRule extends Shared, Subjects {
  example: string;
  /** What an earlier release called the rule's only subject. A finding that is open under it is withdrawn. */
  formerSubject?: string;
  /** The lists that can show the fault with no log. */
  shownBy?: readonly Kind[];
  /** How many lines, or how many different minutes of them, it takes to fire. */
  threshold?: { lines?: number; minutes?: number };
  /** Faults that the cluster shows without repeating the error. */
  inspect?(context: AuditContext): StatusMatch[];
  /** Errors that `explain` should name, but that are no grounds for a finding. */
  disregard?(error: LogMatch | StatusMatch, context: AuditContext): boolean;
  /** Whether the error comes only when a node is asked for, so that its end is no proof of a repair. */
  onDemand?(fields: FieldValues): boolean;
  /** What failed has since worked. */
  refutedBy?: StateCheck;
  /** It has not been seen to work, but nothing needs it any more. */
  mootBy?: StateCheck;
  /** The harm goes on now. Only the cluster's state can then close the finding. */
  confirmedBy?: StateCheck;
  /** The cluster bears the error out, but only the log can say whether it goes on. */
  supportedBy?: StateCheck;
  /** The objects that suffer from it, besides those that the error names. */
  affects?(subject: Evidence, context: AuditContext): ObjectRef[];
  severityFor?(subject: Evidence, context: AuditContext): { severity?: Severity; grace?: number } & Partial<Links>;
  /** Without `verify`, the last step looks for the error in the log. */
  describe(
    fields: FieldValues,
    context: AuditContext,
  ): Omit<FindingText, 'avoid'> & { avoid?: string[]; verify?: Step };
}

export function defineErrorRule(rule: ErrorRule): Rule<FieldValues> {
  const { id, summary, confirm, severity, grace, graceOfHarm, signatures, groupBy: per } = rule;
  const {
    ruledOut,
    describeBeforeUpgrade,
    details,
    quietWith,
    explainedBy = [],
    references = [],
    decisiveFields = [],
  } = rule;
  return defineRule({
    ...{ id, summary, confirm, severity, grace, graceOfHarm, signatures },
    ...{ ruledOut, describeBeforeUpgrade, details, quietWith, explainedBy, references },
    example: { line: rule.example },
    quiet: rule.quiet ?? USUAL_QUIET,
    fieldsOf: rule.fieldsOf ?? launchContext,
    decisiveFields: [
      ...(per ? [per] : []),
      ...['nodePool', 'nodeClass', ...decisiveFields],
      ...signatures.flatMap(({ means }) => Object.keys(means ?? {})),
    ],
    needs: [],
    check({ logMatches, statusMatches, open }, context) {
      const errors = [...logMatches, ...statusMatches].filter((error) => !rule.disregard?.(error, context));
      const cases = evidenceBySubject(rule, [...errors, ...(rule.inspect?.(context) ?? [])], open);
      return verdictOn(rule, cases, open, context);
    },
    suspect: (logMatches, context) =>
      evidenceBySubject(rule, logMatches).map((one) => ({
        subject: one.subject,
        logMatches: one.logMatches,
        severity: rule.severityFor?.(one, context).severity,
        facts: one.fields,
      })),
    describe(fields: FieldValues, context) {
      const phrases = signatures.map(({ phrase }) => phrase);
      const { remedy, avoid = [], verify = checkLog(context, phrases), ...words } = rule.describe(fields, context);
      return { ...words, remedy: [...remedy, verify], avoid };
    },
  });
}

function verdictOn(
  rule: ErrorRule,
  cases: Evidence[],
  open: OpenFinding[],
  context: AuditContext,
): Verdict<FieldValues> {
  const ends = new Map(cases.map((one) => [one.subject, endOf(rule, one, context)]));
  const ended = cases.filter(({ subject }) => ends.get(subject));
  const faults = cases.filter(({ subject }) => !ends.get(subject)).map((one) => faultOf(rule, one, context));

  function followupOf(finding: OpenFinding): Followup {
    const adopted =
      finding.subject === rule.subject && faults.some(({ facts }) => rule.includesUnkeyed?.(facts) ?? true);
    const renamed = adopted || finding.subject === rule.formerSubject;
    if (renamed) return { kind: 'moot', reason: 'it is now reported under more exact subjects' };
    return ends.get(finding.subject) ?? afterErrors(rule, finding, context);
  }
  const rest = {
    followups: new Map(open.map((finding) => [finding.subject, followupOf(finding)])),
    spent: ended.flatMap(({ logMatches }) => logMatches),
  };
  if (faults.length > 0) return { outcome: 'fail', faults, ...rest };
  const [end] = ends.values();
  return { ...(end ? { outcome: 'pass', reason: end.reason } : nothingShown(rule, context)), ...rest };
}

function nothingShown(rule: ErrorRule, context: AuditContext): { outcome: 'pass' | 'unknown'; reason: string } {
  if (sawState(rule, context)) return { outcome: 'pass', reason: 'nothing shows it' };
  if (!showsInObjects(rule))
    return context.logs.ok
      ? { outcome: 'pass', reason: 'the log does not show it' }
      : { outcome: 'unknown', reason: 'the log was not read' };
  const reason = context.logs.ok
    ? 'the log does not show it, but the objects that could were not read'
    : 'neither the log nor the objects that could show it were read';
  return { outcome: 'unknown', reason };
}
