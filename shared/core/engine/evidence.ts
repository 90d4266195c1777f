/** Groups one rule's log matches, status matches and open findings by subject. */

import { groupBy } from '../../base/collections.ts';
import { earliest, latest } from '../../base/time.ts';
import type { OpenFinding } from '../context/audit-context.ts';
import type { FieldName, FieldValues } from '../matching/classifier.ts';
import { firstSeen, type LogMatch, lastSeen } from '../matching/log-match.ts';
import type { StatusMatch } from '../matching/status-match.ts';
import { OVERFLOW } from './overflow.ts';

/** All that is known about one subject. */
export interface Evidence<Own extends string = string> {
  subject: string;
  fields: FieldValues<Own>;
  /** When the log or an event first and last showed it. */
  first?: number;
  last?: number;
  /** Whether a condition, or something else in the cluster, shows it now. */
  current: boolean;
  logMatches: LogMatch[];
  statusMatches: StatusMatch[];
}

export interface Subjects<Own extends string = string> {
  /** The subject, or with `groupBy` the subject of errors that lack that field. */
  subject: string;
  /** One finding for each value of this field. */
  groupBy?: FieldName<Own>;
  /** Whether a subject with these fields takes in the errors that lack the field. By default, each does. */
  includesUnkeyed?(fields: FieldValues<Own>): boolean;
}

type ErrorMatch = LogMatch | StatusMatch;

const isLogMatch = (match: ErrorMatch): match is LogMatch => 'sample' in match;

function evidenceOf(subject: string, all: ErrorMatch[], stored: FieldValues = {}): Evidence {
  const values = new Map(Object.entries(stored).flatMap(([field, known]) => (known ? [[field, new Set(known)]] : [])));
  for (const { fields } of all) {
    for (const [field, value] of Object.entries(fields)) {
      if (value) values.set(field, (values.get(field) ?? new Set()).add(value));
    }
  }
  const logMatches = all.filter(isLogMatch);
  const statusMatches = all.filter((match): match is StatusMatch => !isLogMatch(match));
  return {
    subject,
    fields: Object.fromEntries([...values].map(([field, taken]) => [field, [...taken].sort()])),
    first: earliest([firstSeen(logMatches), ...statusMatches.map(({ since }) => since)]),
    last: latest([lastSeen(logMatches), ...statusMatches.map(({ event }) => event?.last)]),
    current: statusMatches.some(({ event }) => !event),
    logMatches,
    statusMatches,
  };
}

/** The last known evidence for a finding whose log lines and conditions have gone. */
export function storedEvidence(
  { subject, trace }: OpenFinding,
  { subject: unnamed, groupBy: key }: Subjects,
): Evidence {
  const named = key && subject !== unnamed && subject !== OVERFLOW ? { [key]: [subject] } : {};
  return { ...evidenceOf(subject, [], { ...trace.fields, ...named }), first: trace.last, last: trace.last };
}

/**
 * An error that lacks the field belongs with those that have it, since a condition is often vaguer than the log. It
 * also belongs with an open finding, since a condition can outlast the line that explained it.
 */
export function evidenceBySubject(rule: Subjects, matches: ErrorMatch[], open: OpenFinding[] = []): Evidence[] {
  const { subject: unnamed, groupBy: key = '', includesUnkeyed = () => true } = rule;
  const groups = groupBy(matches, ({ fields }) => fields[key] ?? '');
  const unkeyed = groups.get('') ?? [];
  groups.delete('');

  const named = [...groups].map(([subject, own]) => evidenceOf(subject, own));
  if (unkeyed.length === 0) return named;
  if (named.some((one) => includesUnkeyed(one.fields)))
    return named.map((one) =>
      includesUnkeyed(one.fields)
        ? evidenceOf(one.subject, [...one.logMatches, ...one.statusMatches, ...unkeyed])
        : one,
    );

  const openSubjects = open
    .filter(({ subject, firing }) => firing && subject !== unnamed && subject !== OVERFLOW && !groups.has(subject))
    .map((finding) => storedEvidence(finding, rule))
    .filter((one) => includesUnkeyed(one.fields));
  const continued = openSubjects.map((one) => evidenceOf(one.subject, unkeyed, one.fields));
  return [...named, ...(continued.length > 0 ? continued : [evidenceOf(unnamed, unkeyed)])];
}
