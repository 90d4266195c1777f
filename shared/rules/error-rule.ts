/**
 * Most rules start from an error message, in the log or repeated by the cluster. This builds the check for such a
 * rule, so that it need only say what the error looks like and what in the cluster proves or disproves it.
 */
import type { Aftermath } from '../findings/assessment.ts';
import type { ObjectRef, Severity, Step, Words } from '../findings/finding.ts';
import type { Links } from '../findings/folding.ts';
import { nameOf } from '../snapshot/objects.ts';
import { itemsIfRead } from '../snapshot/read.ts';
import type { Kind } from '../snapshot/state.ts';
import { unique } from '../text.ts';
import { minutes } from '../time.ts';
import { silenceOf, takenOver } from './aftermath.ts';
import { type Case, type Clues, casesOf, rememberedCase, type Subjects } from './cases.ts';
import type { Complaint } from './complaints.ts';
import { launchContext } from './context.ts';
import { noPodWaiting, objectsGone, type Proof } from './proofs.ts';
import { checkLog } from './remedy/controller.ts';
import { defineRule, type Fault, type OpenFinding, type Rule, refTo, type Scene, type Verdict } from './rule.ts';
import { activeMinutes, type Sighting } from './sightings.ts';

export type { Case, Clues } from './cases.ts';

/** A failing reconcile is retried at least every 1,000 seconds. */
const USUAL_QUIET = minutes(20);
const MOST_TRACED_VALUES = 20;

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
  /** The harm goes on now. `refutedBy` or `shownBy` must then be able to show its end, which silence cannot. */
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

/** What in the cluster ends a case, if anything does. A condition that holds now is never overruled. */
function endOf(rule: ErrorRule, one: Case, scene: Scene): Aftermath | undefined {
  if (one.current) return undefined;
  const recovery = rule.refutedBy?.(one, scene) ?? objectsGone(one, scene);
  if (recovery) return { kind: 'recovery', reason: recovery };
  const moot = rule.mootBy?.(one, scene);
  return moot ? { kind: 'moot', reason: moot } : undefined;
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

/** Events only repeat what is logged. */
const showsInObjects = ({ shownBy = [] }: ErrorRule): boolean => shownBy.some((kind) => kind !== 'events');

const sawState = ({ shownBy = [] }: ErrorRule, { state }: Scene): boolean =>
  shownBy.length > 0 && shownBy.every((kind) => state[kind].ok);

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

/** For an open finding of which neither the log nor the cluster says a word any more. */
function afterErrors(rule: ErrorRule, finding: OpenFinding, scene: Scene): Aftermath {
  const remembered = rememberedCase(finding, rule);
  const end = endOf(rule, remembered, scene);
  if (end) return end;
  const unmended = rule.confirmedBy?.(remembered, scene);
  const ours = takenOver(finding, scene);
  if (unmended) return ours ?? { kind: 'harm', reason: unmended };

  if (finding.shownByState && showsInObjects(rule) && !sawState(rule, scene))
    return { kind: 'unknown', reason: 'the objects that showed it were not read' };

  const silence = silenceOf(finding, { quiet: USUAL_QUIET, ...rule }, scene);
  const over = sawState(rule, scene) && (finding.shownByState || !finding.logged);
  if (!rule.onDemand?.(remembered.clues)) {
    if (over) return ours ?? { kind: 'recovery', reason: 'the cluster no longer shows it' };
    return finding.shownByState ? { kind: 'unknown', reason: 'nothing shows that it has since worked' } : silence;
  }

  if (!finding.firing && (over || silence.kind === 'silence')) return { kind: 'moot', reason: 'it has stopped' };
  const untried = 'the error has stopped, but nothing shows that a launch has worked since';
  if (!scene.state.pendingPods.ok)
    return silence.kind === 'silence' ? { ...silence, reason: untried, inconclusive: true } : silence;
  const noDemand = noPodWaiting(remembered, scene);
  if (!noDemand) return ours ?? { kind: 'unknown', reason: `${untried}, and pods still wait` };
  return over || silence.kind !== 'unknown' ? { kind: 'moot', reason: noDemand } : silence;
}

function faultOf(rule: ErrorRule, one: Case, scene: Scene): Fault<Clues> {
  const { subject, clues, sightings, complaints } = one;
  const harm = rule.confirmedBy?.(one, scene);
  const support = rule.supportedBy?.(one, scene);
  const ongoing = one.current || harm !== undefined;
  const { severity, grace, ...links } = rule.weigh?.(one, scene) ?? {};
  const traced = Object.entries(clues).map(([field, values]) => [field, values?.slice(0, MOST_TRACED_VALUES)]);
  return {
    subject,
    confidence: ongoing || support ? 'confirmed' : 'suspected',
    severity,
    since: one.first,
    ...(ongoing
      ? { grace: grace ?? rule.graceOfHarm }
      : { onlyReported: true, until: one.last, grace: graceOfReports(rule, one, grace) }),
    objects: objectsOf(one, rule.affects?.(one, scene)),
    evidence: unique([harm ?? [], support ?? [], complaints.map(({ text }) => text).sort()].flat()),
    sightings,
    links: { scope: scopeOf(clues, scene), ...links },
    trace: { clues: Object.fromEntries(traced), last: one.current ? scene.at : (one.last ?? scene.at) },
    facts: clues,
  };
}

/** With nothing current in the cluster, it is the lines and events that must last. */
function graceOfReports({ least, grace: usual }: ErrorRule, one: Case, grace: number | undefined): number | undefined {
  const reports = [...one.sightings, ...one.complaints.flatMap(({ event }) => event ?? [])];
  if (reports.reduce((sum, { count }) => sum + count, 0) < (least?.lines ?? 1)) return Number.POSITIVE_INFINITY;
  if (one.sightings.length === 0) return grace ?? usual;
  if (least?.minutes === undefined) return grace;
  return activeMinutes(one.sightings) < least.minutes ? Number.POSITIVE_INFINITY : (grace ?? usual);
}

function objectsOf(
  { clues: { nodeClass = [], nodePool = [] }, complaints }: Case,
  affected: ObjectRef[] = [],
): ObjectRef[] {
  const keyOf = ({ kind, namespace, name }: ObjectRef): string => `${kind}/${namespace}/${name}`;
  const others = [...complaints.flatMap(({ object }) => object ?? []), ...affected];
  const all = [
    ...nodeClass.map((name) => refTo('EC2NodeClass', { name })),
    ...nodePool.map((name) => refTo('NodePool', { name })),
    ...others.sort((a, b) => (a.name < b.name ? -1 : 1)),
  ];
  return [...new Map(all.map((object) => [keyOf(object), object])).values()];
}

/** The NodePools that it touches, directly or through their EC2NodeClass. Without the pools, a class could be any's. */
function scopeOf({ nodeClass = [], nodePool = [] }: Clues, { state }: Scene): string[] {
  if (nodeClass.length > 0 && !state.nodePools.ok) return [];
  const users = itemsIfRead(state.nodePools).filter(({ spec }) =>
    nodeClass.includes(spec.template.spec.nodeClassRef?.name ?? ''),
  );
  return [
    ...nodeClass.map((name) => `EC2NodeClass/${name}`),
    ...unique([...nodePool, ...users.map(nameOf)]).map((name) => `NodePool/${name}`),
  ];
}
