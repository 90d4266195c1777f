/** Sorts one rule's log lines, complaints and open findings into a case for each subject. */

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
  /** The subject, or with `per` the subject of errors that lack that field. */
  subject: string;
  /** One finding for each value of this field. */
  groupBy?: FieldName<Own>;
  /** Whether a subject with these fields takes in the errors that lack the field. By default, each does. */
  includesUnkeyed?(fields: FieldValues<Own>): boolean;
}

type ErrorMatch = LogMatch | StatusMatch;

const isLogMatch = (match: ErrorMatch): match is LogMatch => 'sample' in match;

function evidenceOf(subject: string, all: ErrorMatch[], remembered: FieldValues = {}): Evidence {
  const values = new Map(
    Object.entries(remembered).flatMap(([field, known]) => (known ? [[field, new Set(known)]] : [])),
  );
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

/** The case of a finding whose lines and conditions have gone, as it last was. */
export function storedEvidence(
  { subject, trace }: OpenFinding,
  { subject: unnamed, groupBy: per }: Subjects,
): Evidence {
  const named = per && subject !== unnamed && subject !== OVERFLOW ? { [per]: [subject] } : {};
  return { ...evidenceOf(subject, [], { ...trace.fields, ...named }), first: trace.last, last: trace.last };
}

/**
 * An error that lacks the field belongs with those that have it, since a condition is often vaguer than the log. It
 * also belongs with an open finding, since a condition can outlast the line that explained it.
 */
export function evidenceBySubject(rule: Subjects, matches: ErrorMatch[], open: OpenFinding[] = []): Evidence[] {
  const { subject: unnamed, groupBy: per = '', includesUnkeyed = () => true } = rule;
  const groups = groupBy(matches, ({ fields }) => fields[per] ?? '');
  const vague = groups.get('') ?? [];
  groups.delete('');

  const named = [...groups].map(([subject, own]) => evidenceOf(subject, own));
  if (vague.length === 0) return named;
  if (named.some((one) => includesUnkeyed(one.fields)))
    return named.map((one) =>
      includesUnkeyed(one.fields) ? evidenceOf(one.subject, [...one.logMatches, ...one.statusMatches, ...vague]) : one,
    );

  const adopters = open
    .filter(({ subject, firing }) => firing && subject !== unnamed && subject !== OVERFLOW && !groups.has(subject))
    .map((finding) => storedEvidence(finding, rule))
    .filter((one) => includesUnkeyed(one.fields));
  const heirs = adopters.map((one) => evidenceOf(one.subject, vague, one.fields));
  return [...named, ...(heirs.length > 0 ? heirs : [evidenceOf(unnamed, vague)])];
}
