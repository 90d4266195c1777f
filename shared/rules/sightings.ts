import * as z from 'zod';
import type { LoggedCommit } from '../karpenter/install.ts';
import type { LogCoverage, LogListener, LogRecord } from '../snapshot/log.ts';
import { clip, oneLine, unique } from '../text.ts';
import { earliest, latest, minutes } from '../time.ts';

const MOST_PER_RULE = 50;
const SAMPLE_LENGTH = 400;

export interface Signature {
  /**
   * Literal text in every matching line. CloudWatch filters on it, so it holds no quote or backslash:
   * each log shipper escapes those differently.
   */
  phrase: string;
  /** Its named groups become the sighting's fields. */
  pattern: RegExp;
}

/** The part of a rule that reads logs. */
export interface Listener {
  id: string;
  signatures: readonly Signature[];
  /** How long a line stays evidence. Lines further apart than this belong to different episodes. */
  quiet: number;
}

/** The latest episode of one signature with one set of fields. */
export const sightingSchema = z.object({
  rule: z.string(),
  fields: z.record(z.string(), z.string()),
  count: z.number(),
  first: z.number().optional(),
  last: z.number().optional(),
  /** In how many different minutes it was seen, which tells a burst from a fault that goes on. */
  activeMinutes: z.number(),
  sample: z.string(),
  link: z.string().optional(),
});

export type Sighting = z.infer<typeof sightingSchema>;

/** Gives a record to the first rule that knows it. */
export function classify(rules: readonly Listener[], record: LogRecord): Sighting | undefined {
  for (const rule of rules) {
    for (const { phrase, pattern } of rule.signatures) {
      const match = record.text.includes(phrase) ? pattern.exec(record.text) : null;
      if (!match) continue;
      const fields = Object.fromEntries(Object.entries(match.groups ?? {}).filter(([, value]) => value));
      const start = match.index + match[0].length > SAMPLE_LENGTH ? match.index : 0;
      const sample = clip(oneLine(record.text.slice(start, start + 2 * SAMPLE_LENGTH)), SAMPLE_LENGTH);
      const { time, link } = record;
      return { rule: rule.id, fields, count: 1, first: time, last: time, activeMinutes: 1, sample, link };
    }
  }
  return undefined;
}

/** Streams log records into sightings, in memory that does not grow with the log. */
export class Tally implements LogListener {
  readonly phrases: readonly string[];
  readonly routinePhrases: readonly string[];
  /** The commit on the newest line that has one. */
  commit?: LoggedCommit;
  readonly #rules: readonly Listener[];
  readonly #byRule = new Map<string, Map<string, Sighting>>();

  constructor(rules: readonly Listener[]) {
    this.#rules = rules;
    this.routinePhrases = [
      'waiting on cluster sync',
      'terminating due to',
      'no cloudprovider representation',
      'failed to renew lease',
      'deleted nodeclaim',
    ];
    this.phrases = [
      'ERROR',
      'FATAL',
      'panic',
      ...this.routinePhrases,
      ...rules.flatMap(({ signatures }) => signatures.map(({ phrase }) => phrase)),
    ];
  }

  /** Returns whether a rule knew the record. */
  add(record: LogRecord): boolean {
    const { commit, time } = record;
    if (commit && (time ?? 0) >= (this.commit?.time ?? 0)) this.commit = { commit, time };
    const sighting = classify(this.#rules, record);
    if (sighting) this.#merge(sighting, true);
    return sighting !== undefined;
  }

  /** Adds what earlier audits saw. Unless `distinct`, those may be the very lines that were just read. */
  recall(sightings: readonly Sighting[], distinct: boolean): void {
    for (const sighting of sightings) this.#merge(sighting, distinct);
  }

  get sightings(): Sighting[] {
    return [...this.#byRule.values()].flatMap((sightings) => [...sightings.values()]);
  }

  #merge(sighting: Sighting, distinct: boolean): void {
    const rule = this.#rules.find(({ id }) => id === sighting.rule);
    if (!rule) return;
    const sightings = this.#byRule.get(rule.id) ?? new Map<string, Sighting>();
    this.#byRule.set(rule.id, sightings);
    const key = JSON.stringify(sighting.fields);
    const known = sightings.get(key);
    sightings.set(key, known ? combine(known, sighting, rule.quiet, distinct) : sighting);
    if (sightings.size > MOST_PER_RULE) {
      const [oldest] = [...sightings].reduce((a, b) => ((b[1].last ?? 0) < (a[1].last ?? 0) ? b : a));
      sightings.delete(oldest);
    }
  }
}

function combine(a: Sighting, b: Sighting, quiet: number, distinct: boolean): Sighting {
  const [older, newer] = (a.last ?? 0) > (b.last ?? 0) ? [b, a] : [a, b];
  const gap = newer.first !== undefined && older.last !== undefined ? newer.first - older.last : undefined;
  if (gap !== undefined && gap > quiet) return newer;

  const repeated = !distinct && (gap ?? 0) <= 0;
  const minuteOf = (time = 0): number => Math.floor(time / minutes(1));
  const shared = minuteOf(newer.first) <= minuteOf(older.last) ? 1 : 0;
  return {
    ...newer,
    count: repeated ? Math.max(a.count, b.count) : a.count + b.count,
    activeMinutes: repeated ? Math.max(a.activeMinutes, b.activeMinutes) : a.activeMinutes + b.activeMinutes - shared,
    first: earliest([a.first, b.first]),
  };
}

/** Whether a sighting is still evidence. Only time in which the log could be trusted counts as quiet. */
export function stillHolds({ last }: Sighting, quiet: number, logs: LogCoverage): boolean {
  if (last === undefined || !logs.ok) return true;
  const { from, to } = logs.value.trusted;
  return to - Math.max(last, from) < quiet;
}

export const fieldValues = (sightings: readonly Sighting[], field: string): string[] =>
  unique(sightings.flatMap(({ fields }) => fields[field] ?? [])).sort();

export const firstSeen = (sightings: readonly Sighting[]): number | undefined =>
  earliest(sightings.map(({ first }) => first));

export const lastSeen = (sightings: readonly Sighting[]): number | undefined =>
  latest(sightings.map(({ last }) => last));
