/** Turns a case that nothing refutes into a fault: how sure it is, how old, and what it touches. */

import { unique } from '../../base/collections.ts';
import type { Scene } from '../context/audit-context.ts';
import type { ObjectRef } from '../findings/finding.ts';
import type { Clues } from '../matching/classifier.ts';
import { activeMinutes } from '../matching/log-match.ts';
import type { Complaint } from '../matching/status-match.ts';
import { nameOf } from '../model/objects.ts';
import { itemsIfRead } from '../model/read.ts';
import type { ErrorRule } from './error-rule.ts';
import type { Case } from './evidence.ts';
import { type Fault, refTo } from './rule.ts';

const MOST_TRACED_VALUES = 20;

export function faultOf(rule: ErrorRule, one: Case, scene: Scene): Fault<Clues> {
  const { subject, clues, sightings, complaints } = one;
  const harm = rule.confirmedBy?.(one, scene);
  const support = rule.supportedBy?.(one, scene);
  const ongoing = one.current || harm !== undefined;
  const { severity, grace, ...links } = rule.weigh?.(one, scene) ?? {};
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
    trace: { clues: traced(clues), last: one.current ? scene.at : (one.last ?? scene.at) },
    facts: clues,
  };
}

function traced(clues: Clues): Clues {
  const entries = Object.entries(clues).map(([field, values]) => [field, values?.slice(0, MOST_TRACED_VALUES)]);
  const isCut = (clues.workload?.length ?? 0) > MOST_TRACED_VALUES;
  return { ...Object.fromEntries(entries), ...(isCut && { unlisted: ['true'] }) };
}

/** With nothing current in the cluster, it is the lines and events that must last. */
function graceOfReports({ least, grace: usual }: ErrorRule, one: Case, grace: number | undefined): number | undefined {
  const reports = [...one.sightings, ...one.complaints.flatMap(({ event }) => event ?? [])];
  if (reports.reduce((sum, { count }) => sum + count, 0) < (least?.lines ?? 1)) return Number.POSITIVE_INFINITY;
  if (one.sightings.length === 0) return grace ?? usual;
  if (least?.minutes === undefined) return grace;
  return activeMinutes(one.sightings) < least.minutes ? Number.POSITIVE_INFINITY : (grace ?? usual);
}

/** Events pile up about objects that are long gone, which would make a steady fault seem to grow. */
function objectsOf(
  { clues: { nodeClass = [], nodePool = [] }, complaints }: Case,
  affected: ObjectRef[] = [],
): ObjectRef[] {
  const keyOf = ({ kind, namespace, name }: ObjectRef): string => `${kind}/${namespace}/${name}`;
  const objectsIn = (some: Complaint[]): ObjectRef[] => some.flatMap(({ object }) => object ?? []);
  const byName = (objects: ObjectRef[]): ObjectRef[] => objects.sort((a, b) => (a.name < b.name ? -1 : 1));
  const present = [
    ...nodeClass.map((name) => refTo('EC2NodeClass', { name })),
    ...nodePool.map((name) => refTo('NodePool', { name })),
    ...byName([...objectsIn(complaints.filter(({ event }) => !event)), ...affected]),
  ];
  const all = present.length > 0 ? present : byName(objectsIn(complaints));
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
