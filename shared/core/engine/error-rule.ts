/**
 * Most rules start from an error message, in the log or repeated by the cluster. This builds the check for such a
 * rule, so that it need only say what the error looks like and what in the cluster proves or disproves it.
 */

import type { OpenFinding, Scene } from '../context/audit-context.ts';
import type { Aftermath } from '../findings/assessment.ts';
import type { ObjectRef, Severity, Step, Words } from '../findings/finding.ts';
import type { Links } from '../findings/folding.ts';
import type { Clues } from '../matching/classifier.ts';
import type { Sighting } from '../matching/log-match.ts';
import { launchContext } from '../matching/record-fields.ts';
import type { Complaint } from '../matching/status-match.ts';
import type { Kind } from '../model/state.ts';
import { checkLog } from '../remedies/controller.ts';
import { afterErrors, endOf, sawState, showsInObjects, USUAL_QUIET } from './error-ending.ts';
import { faultOf } from './error-fault.ts';
import { type Case, casesOf, type Subjects } from './evidence.ts';
import { defineRule, type Rule, type Verdict } from './rule.ts';
import type { Proof } from './state-checks.ts';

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
  | 'foresee';
type Shared = Pick<Rule, 'id' | 'summary' | 'confirm' | 'severity' | 'grace' | 'signatures'> &
  Partial<Pick<Rule<Clues>, Optional>>;

export interface ErrorRule extends Shared, Subjects {
  example: string;
  /** What an earlier release called the rule's only subject. A finding that is open under it is withdrawn. */
  formerSubject?: string;
  /** The lists that can show the fault with no log. */
  shownBy?: readonly Kind[];
  /** How many lines, or how many different minutes of them, it takes to fire. */
  least?: { lines?: number; minutes?: number };
  /** Faults that the cluster shows without repeating the error. */
  inspect?(scene: Scene): Complaint[];
  /** Errors that `explain` should name, but that are no grounds for a finding. */
  disregard?(error: Sighting | Complaint, scene: Scene): boolean;
  /** Whether the error comes only when a node is asked for, so that its end is no proof of a repair. */
  onDemand?(clues: Clues): boolean;
  /** What failed has since worked. */
  refutedBy?: Proof;
  /** It has not been seen to work, but nothing needs it any more. */
  mootBy?: Proof;
  /** The harm goes on now. Only the cluster's state can then close the finding. */
  confirmedBy?: Proof;
  /** The cluster bears the error out, but only the log can say whether it goes on. */
  supportedBy?: Proof;
  /** The objects that suffer from it, besides those that the error names. */
  affects?(subject: Case, scene: Scene): ObjectRef[];
  weigh?(subject: Case, scene: Scene): { severity?: Severity; grace?: number } & Partial<Links>;
  /** Without `verify`, the last step looks for the error in the log. */
  describe(clues: Clues, scene: Scene): Omit<Words, 'avoid'> & { avoid?: string[]; verify?: Step };
}

export function defineErrorRule(rule: ErrorRule): Rule<Clues> {
  const { id, summary, confirm, severity, grace, graceOfHarm, signatures, per } = rule;
  const { ruledOut, foresee, details, quietWith, explainedBy = [], references = [], decisiveFields = [] } = rule;
  return defineRule({
    ...{ id, summary, confirm, severity, grace, graceOfHarm, signatures },
    ...{ ruledOut, foresee, details, quietWith, explainedBy, references },
    example: { line: rule.example },
    quiet: rule.quiet ?? USUAL_QUIET,
    fieldsOf: rule.fieldsOf ?? launchContext,
    decisiveFields: [
      ...(per ? [per] : []),
      ...['nodePool', 'nodeClass', ...decisiveFields],
      ...signatures.flatMap(({ means }) => Object.keys(means ?? {})),
    ],
    needs: [],
    check({ sightings, complaints, open }, scene) {
      const errors = [...sightings, ...complaints].filter((error) => !rule.disregard?.(error, scene));
      const cases = casesOf(rule, [...errors, ...(rule.inspect?.(scene) ?? [])], open);
      return verdictOn(rule, cases, open, scene);
    },
    suspect: (sightings, scene) =>
      casesOf(rule, sightings).map((one) => ({
        subject: one.subject,
        sightings: one.sightings,
        severity: rule.weigh?.(one, scene).severity,
        facts: one.clues,
      })),
    describe(clues: Clues, scene) {
      const phrases = signatures.map(({ phrase }) => phrase);
      const { remedy, avoid = [], verify = checkLog(scene, phrases), ...words } = rule.describe(clues, scene);
      return { ...words, remedy: [...remedy, verify], avoid };
    },
  });
}

function verdictOn(rule: ErrorRule, cases: Case[], open: OpenFinding[], scene: Scene): Verdict<Clues> {
  const ends = new Map(cases.map((one) => [one.subject, endOf(rule, one, scene)]));
  const ended = cases.filter(({ subject }) => ends.get(subject));
  const faults = cases.filter(({ subject }) => !ends.get(subject)).map((one) => faultOf(rule, one, scene));

  function aftermathOf(finding: OpenFinding): Aftermath {
    const adopted = finding.subject === rule.subject && faults.some(({ facts }) => rule.adopts?.(facts) ?? true);
    const renamed = adopted || finding.subject === rule.formerSubject;
    if (renamed) return { kind: 'moot', reason: 'it is now reported under more exact subjects' };
    return ends.get(finding.subject) ?? afterErrors(rule, finding, scene);
  }
  const rest = {
    aftermaths: new Map(open.map((finding) => [finding.subject, aftermathOf(finding)])),
    spent: ended.flatMap(({ sightings }) => sightings),
  };
  if (faults.length > 0) return { outcome: 'fail', faults, ...rest };
  const [end] = ends.values();
  return { ...(end ? { outcome: 'pass', reason: end.reason } : nothingShown(rule, scene)), ...rest };
}

function nothingShown(rule: ErrorRule, scene: Scene): { outcome: 'pass' | 'unknown'; reason: string } {
  if (sawState(rule, scene)) return { outcome: 'pass', reason: 'nothing shows it' };
  if (!showsInObjects(rule))
    return scene.logs.ok
      ? { outcome: 'pass', reason: 'the log does not show it' }
      : { outcome: 'unknown', reason: 'the log was not read' };
  const reason = scene.logs.ok
    ? 'the log does not show it, but the objects that could were not read'
    : 'neither the log nor the objects that could show it were read';
  return { outcome: 'unknown', reason };
}
