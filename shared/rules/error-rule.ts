/**
 * Most rules start from an error message, in the log or repeated by the cluster. This builds the check for such a
 * rule, so that it need only say what the error looks like and what in the cluster proves or disproves it.
 */
import type { ObjectRef, Severity, Step, Words } from '../findings/finding.ts';
import type { Links } from '../findings/folding.ts';
import { nameOf } from '../snapshot/objects.ts';
import { itemsIfRead } from '../snapshot/read.ts';
import type { Kind } from '../snapshot/state.ts';
import { unique } from '../text.ts';
import { earliest, latest, minutes } from '../time.ts';
import type { Complaint } from './complaints.ts';
import { launchContext } from './context.ts';
import { checkLog } from './remedy/controller.ts';
import { defineRule, type Fault, type Rule, refTo, type Scene, type Verdict } from './rule.ts';
import { activeMinutes, firstSeen, lastSeen, type Sighting } from './sightings.ts';

const MOST_SUBJECTS = 10;

/** By field, every value that it took. */
export type Clues = Partial<Record<string, string[]>>;

/** All that is known about one subject. */
export interface Case {
  clues: Clues;
  /** When the log or an event first and last showed it. */
  first?: number;
  last?: number;
  /** Whether a condition, or something else in the cluster, shows it now. */
  current: boolean;
}

type Shared = Pick<Rule, 'id' | 'summary' | 'confirm' | 'severity' | 'grace' | 'signatures'> &
  Partial<Pick<Rule<Clues>, 'quiet' | 'explainedBy' | 'references' | 'details' | 'fieldsOf' | 'ruledOut' | 'foresee'>>;

export interface ErrorRule extends Shared {
  example: string;
  /** The subject, or with `per` the subject of errors that lack that field. */
  subject: string;
  /** One finding for each value of this field. */
  per?: string;
  /** Whether a subject with these clues takes in the errors that lack the field. By default, each does. */
  adopts?(clues: Clues): boolean;
  /** The lists that can show the fault with no log. Their findings close only once these are read again. */
  shownBy?: readonly Kind[];
  /** How many lines, or how many different minutes of them, it takes to fire. */
  least?: { lines?: number; minutes?: number };
  /** Faults that the cluster shows without repeating the error. */
  inspect?(scene: Scene): Complaint[];
  /** Lines that `explain` should name, but that are no grounds for a finding. */
  disregard?(sighting: Sighting): boolean;
  /** Each returns what the cluster shows, as a sentence. `confirmedBy` shows the harm going on now. */
  refutedBy?(subject: Case, scene: Scene): string | undefined;
  confirmedBy?(subject: Case, scene: Scene): string | undefined;
  /** The cluster bears the error out, but only the log can say whether it goes on. */
  supportedBy?(subject: Case, scene: Scene): string | undefined;
  weigh?(subject: Case, scene: Scene): { severity?: Severity; grace?: number } & Partial<Links>;
  /** Without `verify`, the last step looks for the error in the log. */
  describe(clues: Clues, scene: Scene): Omit<Words, 'avoid'> & { avoid?: string[]; verify?: Step };
}

interface Group {
  subject: string;
  sightings: Sighting[];
  complaints: Complaint[];
}

export function defineErrorRule(rule: ErrorRule): Rule<Clues> {
  const { id, summary, confirm, severity, grace, signatures, ruledOut, explainedBy = [], references = [] } = rule;
  return defineRule({
    ...{ id, summary, confirm, severity, grace, signatures, ruledOut, explainedBy, references },
    example: { line: rule.example },
    foresee: rule.foresee,
    // A failing reconcile is retried at least every 1,000 seconds.
    quiet: rule.quiet ?? minutes(20),
    details: rule.details,
    fieldsOf: rule.fieldsOf ?? launchContext,
    needs: [],
    check: ({ sightings, complaints }, scene) => {
      const groups = groupsOf(
        rule,
        sightings.filter((one) => !rule.disregard?.(one)),
        [...complaints, ...(rule.inspect?.(scene) ?? [])],
      );
      return verdictOn(rule, groups, scene);
    },
    suspect: (sightings, scene) =>
      groupsOf(rule, sightings, []).map((group) => ({
        ...group,
        severity: rule.weigh?.(caseOf(group), scene).severity,
        facts: caseOf(group).clues,
      })),
    describe(clues: Clues, scene) {
      const {
        remedy,
        avoid = [],
        verify = checkLog(
          scene,
          signatures.map(({ phrase }) => phrase),
        ),
        ...words
      } = rule.describe(clues, scene);
      return { ...words, remedy: [...remedy, verify], avoid };
    },
  });
}

/** An error that lacks the field belongs with those that have it: a condition is often vaguer than the log. */
function groupsOf({ subject, per = '', adopts }: ErrorRule, sightings: Sighting[], complaints: Complaint[]): Group[] {
  const having = (...values: (string | undefined)[]): Group => {
    const belongs = ({ fields }: Sighting | Complaint): boolean => values.includes(fields[per]);
    return {
      subject: values[0] ?? subject,
      sightings: sightings.filter(belongs),
      complaints: complaints.filter(belongs),
    };
  };
  const oldestFirst = [...sightings.toSorted((a, b) => (a.first ?? 0) - (b.first ?? 0)), ...complaints];
  const values = unique(oldestFirst.flatMap(({ fields }) => fields[per] ?? [])).slice(0, MOST_SUBJECTS);
  const adopters = values.filter((value) => adopts?.(caseOf(having(value)).clues) ?? true);
  const orphaned = adopters.length === 0 && oldestFirst.some(({ fields }) => !fields[per]);
  return [
    ...values.map((value) => (adopters.includes(value) ? having(value, undefined) : having(value))),
    ...(orphaned ? [having(undefined)] : []),
  ];
}

function caseOf({ sightings, complaints }: Group): Case {
  const clues: Clues = {};
  for (const [field, value] of [...sightings, ...complaints].flatMap(({ fields }) => Object.entries(fields))) {
    if (value && !clues[field]?.includes(value)) clues[field] = [...(clues[field] ?? []), value];
  }
  return {
    clues,
    first: earliest([firstSeen(sightings), ...complaints.map(({ since }) => since)]),
    last: latest([lastSeen(sightings), ...complaints.map(({ event }) => event?.last)]),
    current: complaints.some(({ event }) => !event),
  };
}

function verdictOn(rule: ErrorRule, groups: Group[], scene: Scene): Verdict<Clues> {
  const { shownBy = [] } = rule;
  const sawState = shownBy.every((kind) => scene.state[kind].ok);
  const sawOnly = sawState ? undefined : 'log';
  const refutations = groups.map((group) =>
    caseOf(group).current ? undefined : rule.refutedBy?.(caseOf(group), scene),
  );
  const faults = groups.filter((_, index) => !refutations[index]).map((group) => faultOf(rule, group, scene));
  if (faults.length > 0) return { outcome: 'fail', faults, sawOnly };
  if (refutations[0]) return { outcome: 'pass', reason: refutations[0], sawOnly };

  const shows = shownBy.length > 0;
  if (shows && !sawState)
    return {
      outcome: 'unknown',
      reason: scene.logs.ok
        ? 'the log does not show it, but the objects that could were not read'
        : 'neither the log nor the objects that could show it were read',
      sawOnly,
    };
  if (!shows && !scene.logs.ok) return { outcome: 'unknown', reason: 'the log was not read' };
  return { outcome: 'pass', reason: shows ? 'nothing shows it' : 'the log does not show it' };
}

function faultOf(rule: ErrorRule, group: Group, scene: Scene): Fault<Clues> {
  const { subject, sightings, complaints } = group;
  const known = caseOf(group);
  const harm = rule.confirmedBy?.(known, scene);
  const support = rule.supportedBy?.(known, scene);
  const ongoing = known.current || harm !== undefined;
  const { severity, grace, ...links } = rule.weigh?.(known, scene) ?? {};
  const objects = objectsOf(known.clues, complaints);
  return {
    subject,
    confidence: ongoing || support || complaints.length > 0 ? 'confirmed' : 'suspected',
    severity,
    since: known.first,
    ...(ongoing ? { grace } : timingByRecurrence(rule, group, known, grace)),
    objects,
    evidence: unique([harm ?? [], support ?? [], complaints.map(({ text }) => text)].flat()),
    sightings,
    links: { scope: scopeOf(known.clues, scene), ...links },
    facts: known.clues,
  };
}

/** With nothing current in the cluster, it is the lines and events that must last. */
function timingByRecurrence(
  { least, grace: usual }: ErrorRule,
  { sightings, complaints }: Group,
  { first, last }: Case,
  grace: number | undefined,
): Pick<Fault<Clues>, 'timedByLog' | 'grace'> {
  const held = { timedByLog: true, grace: Number.POSITIVE_INFINITY };
  const count = [...sightings, ...complaints.map(({ event }) => event)].reduce(
    (sum, one) => sum + (one?.count ?? 0),
    0,
  );
  if (count < (least?.lines ?? 1)) return held;
  if (sightings.length === 0) return (last ?? 0) - (first ?? 0) >= (grace ?? usual) ? { grace } : held;
  if (least?.minutes === undefined) return { timedByLog: true, grace };
  return activeMinutes(sightings) < least.minutes ? held : { timedByLog: true, grace: grace ?? usual };
}

function objectsOf({ nodeClass = [], nodePool = [] }: Clues, complaints: Complaint[]): ObjectRef[] {
  const named = [
    ...nodeClass.map((name) => refTo('EC2NodeClass', { name })),
    ...nodePool.map((name) => refTo('NodePool', { name })),
  ];
  const all = [...named, ...complaints.flatMap(({ object }) => object ?? [])];
  return [...new Map(all.map((object) => [JSON.stringify(object), object])).values()];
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
