/** Sorts one rule's log lines, complaints and open findings into a case for each subject. */

import { groupBy } from '../../base/collections.ts';
import { earliest, latest } from '../../base/time.ts';
import type { OpenFinding } from '../context/audit-context.ts';
import type { Clues } from '../matching/classifier.ts';
import { firstSeen, lastSeen, type Sighting } from '../matching/log-match.ts';
import type { Complaint } from '../matching/status-match.ts';
import { OVERFLOW } from './overflow.ts';

/** All that is known about one subject. */
export interface Case {
  subject: string;
  clues: Clues;
  /** When the log or an event first and last showed it. */
  first?: number;
  last?: number;
  /** Whether a condition, or something else in the cluster, shows it now. */
  current: boolean;
  sightings: Sighting[];
  complaints: Complaint[];
}

export interface Subjects {
  /** The subject, or with `per` the subject of errors that lack that field. */
  subject: string;
  /** One finding for each value of this field. */
  per?: string;
  /** Whether a subject with these clues takes in the errors that lack the field. By default, each does. */
  adopts?(clues: Clues): boolean;
}

type Clue = Sighting | Complaint;

const isSighting = (clue: Clue): clue is Sighting => 'sample' in clue;

function caseOf(subject: string, all: Clue[], remembered: Clues = {}): Case {
  const values = new Map(
    Object.entries(remembered).flatMap(([field, known]) => (known ? [[field, new Set(known)]] : [])),
  );
  for (const { fields } of all) {
    for (const [field, value] of Object.entries(fields)) {
      if (value) values.set(field, (values.get(field) ?? new Set()).add(value));
    }
  }
  const sightings = all.filter(isSighting);
  const complaints = all.filter((clue): clue is Complaint => !isSighting(clue));
  return {
    subject,
    clues: Object.fromEntries([...values].map(([field, taken]) => [field, [...taken].sort()])),
    first: earliest([firstSeen(sightings), ...complaints.map(({ since }) => since)]),
    last: latest([lastSeen(sightings), ...complaints.map(({ event }) => event?.last)]),
    current: complaints.some(({ event }) => !event),
    sightings,
    complaints,
  };
}

/** The case of a finding whose lines and conditions have gone, as it last was. */
export function rememberedCase({ subject, trace }: OpenFinding, { subject: unnamed, per }: Subjects): Case {
  const named = per && subject !== unnamed && subject !== OVERFLOW ? { [per]: [subject] } : {};
  return { ...caseOf(subject, [], { ...trace.clues, ...named }), first: trace.last, last: trace.last };
}

/**
 * An error that lacks the field belongs with those that have it, since a condition is often vaguer than the log. It
 * also belongs with an open finding, since a condition can outlast the line that explained it.
 */
export function casesOf(rule: Subjects, clues: Clue[], open: OpenFinding[] = []): Case[] {
  const { subject: unnamed, per = '', adopts = () => true } = rule;
  const groups = groupBy(clues, ({ fields }) => fields[per] ?? '');
  const vague = groups.get('') ?? [];
  groups.delete('');

  const named = [...groups].map(([subject, own]) => caseOf(subject, own));
  if (vague.length === 0) return named;
  if (named.some((one) => adopts(one.clues)))
    return named.map((one) =>
      adopts(one.clues) ? caseOf(one.subject, [...one.sightings, ...one.complaints, ...vague]) : one,
    );

  const adopters = open
    .filter(({ subject, firing }) => firing && subject !== unnamed && subject !== OVERFLOW && !groups.has(subject))
    .map((finding) => rememberedCase(finding, rule))
    .filter((one) => adopts(one.clues));
  const heirs = adopters.map((one) => caseOf(one.subject, vague, one.clues));
  return [...named, ...(heirs.length > 0 ? heirs : [caseOf(unnamed, vague)])];
}
