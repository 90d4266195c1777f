/** Turns evidence that nothing refutes into a fault, with its confidence, age and objects. */

import { unique } from '../../base/collections.ts';
import type { AuditContext } from '../context/audit-context.ts';
import type { ObjectRef } from '../findings/finding.ts';
import type { FieldValues } from '../matching/classifier.ts';
import { activeMinutes } from '../matching/log-match.ts';
import type { StatusMatch } from '../matching/status-match.ts';
import { nameOf } from '../model/objects.ts';
import { itemsIfRead } from '../model/read.ts';
import type { ErrorRule } from './error-rule.ts';
import type { Evidence } from './evidence.ts';
import { type Fault, refTo } from './rule.ts';

const MAX_TRACED_VALUES = 20;

export function faultOf(rule: ErrorRule, one: Evidence, context: AuditContext): Fault<FieldValues> {
  const { subject, fields, logMatches, statusMatches } = one;
  const harm = rule.confirmedBy?.(one, context);
  const support = rule.supportedBy?.(one, context);
  const ongoing = one.current || harm !== undefined;
  const { severity, grace, ...links } = rule.severityFor?.(one, context) ?? {};
  return {
    subject,
    confidence: ongoing || support ? 'confirmed' : 'suspected',
    severity,
    since: one.first,
    ...(ongoing
      ? { grace: grace ?? rule.graceOfHarm }
      : { onlyReported: true, until: one.last, grace: graceOfReports(rule, one, grace) }),
    objects: objectsOf(one, rule.affects?.(one, context)),
    evidence: unique([harm ?? [], support ?? [], statusMatches.map(({ text }) => text).sort()].flat()),
    logMatches,
    links: { scope: scopeOf(fields, context), ...links },
    trace: { fields: traced(fields), last: one.current ? context.at : (one.last ?? context.at) },
    facts: fields,
  };
}

function traced(fields: FieldValues): FieldValues {
  const entries = Object.entries(fields).map(([field, values]) => [field, values?.slice(0, MAX_TRACED_VALUES)]);
  const isCut = (fields.workload?.length ?? 0) > MAX_TRACED_VALUES;
  return { ...Object.fromEntries(entries), ...(isCut && { unlisted: ['true'] }) };
}

/** With nothing current in the cluster, it is the lines and events that must last. */
function graceOfReports(
  { threshold, grace: usual }: ErrorRule,
  one: Evidence,
  grace: number | undefined,
): number | undefined {
  const reports = [...one.logMatches, ...one.statusMatches.flatMap(({ event }) => event ?? [])];
  if (reports.reduce((sum, { count }) => sum + count, 0) < (threshold?.lines ?? 1)) return Number.POSITIVE_INFINITY;
  if (one.logMatches.length === 0) return grace ?? usual;
  if (threshold?.minutes === undefined) return grace;
  return activeMinutes(one.logMatches) < threshold.minutes ? Number.POSITIVE_INFINITY : (grace ?? usual);
}

/** Events pile up about objects that are long gone, which would make a steady fault seem to grow. */
function objectsOf(
  { fields: { nodeClass = [], nodePool = [] }, statusMatches }: Evidence,
  affected: ObjectRef[] = [],
): ObjectRef[] {
  const keyOf = ({ kind, namespace, name }: ObjectRef): string => `${kind}/${namespace}/${name}`;
  const objectsIn = (some: StatusMatch[]): ObjectRef[] => some.flatMap(({ object }) => object ?? []);
  const byName = (objects: ObjectRef[]): ObjectRef[] => objects.sort((a, b) => (a.name < b.name ? -1 : 1));
  const present = [
    ...nodeClass.map((name) => refTo('EC2NodeClass', { name })),
    ...nodePool.map((name) => refTo('NodePool', { name })),
    ...byName([...objectsIn(statusMatches.filter(({ event }) => !event)), ...affected]),
  ];
  const all = present.length > 0 ? present : byName(objectsIn(statusMatches));
  return [...new Map(all.map((object) => [keyOf(object), object])).values()];
}

/** The NodePools that it touches, directly or through their EC2NodeClass. Without the pools, a class could be any's. */
function scopeOf({ nodeClass = [], nodePool = [] }: FieldValues, { state }: AuditContext): string[] {
  if (nodeClass.length > 0 && !state.nodePools.ok) return [];
  const users = itemsIfRead(state.nodePools).filter(({ spec }) =>
    nodeClass.includes(spec.template.spec.nodeClassRef?.name ?? ''),
  );
  return [
    ...nodeClass.map((name) => `EC2NodeClass/${name}`),
    ...unique([...nodePool, ...users.map(nameOf)]).map((name) => `NodePool/${name}`),
  ];
}
