import * as z from 'zod';
import type { LoggedCommit } from '../karpenter/install.ts';
import { redact } from '../redact.ts';
import type { LogCoverage, LogListener, LogRecord } from '../snapshot/log.ts';
import { clip, oneLine, unique } from '../text.ts';
import { earliest, latest, minutes } from '../time.ts';

const MOST_PER_RULE = 50;
const SAMPLE_LENGTH = 400;
const FIELD_LENGTH = 300;
/** The cause comes early in an error, and this bounds the time that any pattern can take. */
const SCANNED_LENGTH = 8192;
/** Every record at these levels is wanted, so that an error no rule knows is still seen. */
const LEVEL_PHRASES = ['ERROR', 'FATAL', 'PANIC', 'panic'];

export type Fields = Record<string, string>;

export interface Signature {
  /**
   * Literal text in every matching line. Readers filter on it, so unless the line is an error it holds no quote
   * or backslash: each log shipper escapes those differently.
   */
  phrase: string;
  /** Its named groups become the sighting's fields. */
  pattern?: { exec(text: string): { groups?: Fields } | null };
  /** Fields that the match itself implies. */
  means?: Fields;
  /** For a line that is not logged as an error: at INFO or DEBUG, or bare, as klog and Go's own logger write. */
  logged?: 'routinely' | 'bare';
  when?(record: LogRecord): boolean;
}

/** The part of a rule that reads logs. */
export interface Listener {
  id: string;
  signatures: readonly Signature[];
  /** Further fields, from a record that a signature has matched. */
  fieldsOf?(record: LogRecord): Partial<Fields>;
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
  const sighting = match(rules, record);
  return sighting && presentable(sighting);
}

function match(rules: readonly Listener[], whole: LogRecord): Sighting | undefined {
  const record = whole.text.length > SCANNED_LENGTH ? { ...whole, text: whole.text.slice(0, SCANNED_LENGTH) } : whole;
  const { text, time, link } = record;
  for (const rule of rules) {
    for (const { phrase, pattern, means, when } of rule.signatures) {
      const position = text.indexOf(phrase);
      if (position < 0 || when?.(record) === false) continue;
      const found = pattern?.exec(text);
      if (found === null) continue;
      const fields: Fields = {};
      for (const [name, value] of Object.entries({ ...rule.fieldsOf?.(record), ...found?.groups, ...means })) {
        if (value) fields[name] = value;
      }
      return { rule: rule.id, fields, count: 1, first: time, last: time, activeMinutes: 1, sample: text, link };
    }
  }
  return undefined;
}

/** Done once a sighting is wanted, not for each line. Redacting comes first: a secret cut short may not be recognised. */
function presentable(sighting: Sighting): Sighting {
  const fields = Object.entries(sighting.fields).map(([name, value]) => [
    name,
    clip(oneLine(redact(value)), FIELD_LENGTH),
  ]);
  const text = oneLine(redact(sighting.sample));
  // Wrapped errors name the operation first and the cause last.
  const sample =
    text.length > SAMPLE_LENGTH ? `${clip(text, SAMPLE_LENGTH / 2)}${text.slice(-SAMPLE_LENGTH / 2)}` : text;
  return { ...sighting, fields: Object.fromEntries(fields), sample: oneLine(sample) };
}

/** Streams log records into sightings, in memory that does not grow with the log. */
export class Tally implements LogListener {
  readonly phrases: readonly string[];
  readonly routinePhrases: readonly string[];
  /** The commit on the newest line that has one. */
  commit?: LoggedCommit;
  readonly #rules: readonly Listener[];
  readonly #byRule: Map<string, { quiet: number; sightings: Map<string, Sighting> }>;

  constructor(rules: readonly Listener[]) {
    this.#rules = rules;
    this.#byRule = new Map(rules.map(({ id, quiet }) => [id, { quiet, sightings: new Map() }]));
    const unusual = rules.flatMap(({ signatures }) => signatures).filter(({ logged }) => logged);
    this.routinePhrases = unique(unusual.filter(({ logged }) => logged === 'routinely').map(({ phrase }) => phrase));
    this.phrases = unique([...LEVEL_PHRASES, ...unusual.map(({ phrase }) => phrase)]);
  }

  add(record: LogRecord): boolean {
    const { commit, time } = record;
    if (commit && (time ?? 0) >= (this.commit?.time ?? 0)) this.commit = { commit, time };
    const sighting = match(this.#rules, record);
    if (sighting) this.#merge(sighting, true);
    return sighting !== undefined;
  }

  /** Adds what earlier audits saw. Unless `distinct`, those may be the very lines that were just read. */
  recall(sightings: readonly Sighting[], distinct: boolean): void {
    for (const sighting of sightings) this.#merge(sighting, distinct);
  }

  get sightings(): Sighting[] {
    return [...this.#byRule.values()].flatMap(({ sightings }) => [...sightings.values()].map(presentable));
  }

  #merge(sighting: Sighting, distinct: boolean): void {
    const { quiet, sightings } = this.#byRule.get(sighting.rule) ?? {};
    if (quiet === undefined || !sightings) return;
    const key = JSON.stringify(sighting.fields);
    const known = sightings.get(key);
    sightings.set(key, known ? combine(known, sighting, quiet, distinct) : sighting);
    if (sightings.size > MOST_PER_RULE) {
      const [oldest] = [...sightings].reduce((a, b) => ((b[1].last ?? 0) < (a[1].last ?? 0) ? b : a));
      sightings.delete(oldest);
    }
  }
}

const minuteOf = (time = 0): number => Math.floor(time / minutes(1));

function combine(a: Sighting, b: Sighting, quiet: number, distinct: boolean): Sighting {
  const [older, newer] = (a.last ?? 0) > (b.last ?? 0) ? [b, a] : [a, b];
  const gap = newer.first !== undefined && older.last !== undefined ? newer.first - older.last : undefined;
  if (gap !== undefined && gap > quiet) return newer;

  const repeated = !distinct && (gap ?? 0) <= 0;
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

/** At least this many different minutes saw one of them. */
export const activeMinutes = (sightings: readonly Sighting[]): number =>
  Math.max(
    new Set(sightings.flatMap(({ first, last }) => [minuteOf(first), minuteOf(last)])).size,
    ...sightings.map((sighting) => sighting.activeMinutes),
  );
