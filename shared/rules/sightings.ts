import * as z from 'zod';
import type { LoggedCommit } from '../karpenter/install.ts';
import { redact } from '../redact.ts';
import type { LogCoverage, LogListener, LogRecord, RoutinePhrase } from '../snapshot/log.ts';
import { clip, oneLine, unique } from '../text.ts';
import { earliest, latest, minutes } from '../time.ts';
import {
  type Classifier,
  classifierFor,
  type Fields,
  type Listener,
  type Match,
  type Signature,
} from './classifier.ts';

export type { Fields, Listener, Signature } from './classifier.ts';

const MOST_PER_RULE = 50;
const SAMPLE_LENGTH = 400;
const FIELD_LENGTH = 300;
/** Every record at these levels is wanted, so that an error no rule knows is still seen. */
const LEVEL_PHRASES = ['ERROR', 'FATAL', 'PANIC', 'panic'];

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

/** Returns what gives a lone text to the first rule that knows it, whatever its level. */
export function sighter(rules: readonly Listener[]): (record: LogRecord) => Sighting | undefined {
  const classifier = classifierFor(rules);
  return (record) => {
    const match = classifier(record);
    return match && presentable(sightingOf(match, record));
  };
}

const sightingOf = ({ rule, fields, text }: Match, { time, link }: LogRecord): Sighting => ({
  rule: rule.id,
  fields,
  count: 1,
  first: time,
  last: time,
  activeMinutes: 1,
  sample: text,
  link,
});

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

const isRoutine = ({ logged }: Signature): boolean => logged === 'routinely';

/** Streams log records into sightings, in memory that does not grow with the log. */
export class Tally implements LogListener {
  readonly phrases: readonly string[];
  readonly routinePhrases: readonly RoutinePhrase[];
  /** The commit on the newest line that has one. */
  commit?: LoggedCommit;
  readonly #classifyAny: Classifier;
  readonly #classifyRoutine: Classifier;
  readonly #byRule: Map<string, { quiet: number; sightings: Map<string, Sighting> }>;

  constructor(rules: readonly Listener[]) {
    this.#classifyAny = classifierFor(rules);
    this.#classifyRoutine = classifierFor(rules, isRoutine);
    this.#byRule = new Map(rules.map(({ id, quiet }) => [id, { quiet, sightings: new Map() }]));
    const unusual = rules.flatMap(({ signatures }) => signatures).filter(({ logged }) => logged);
    this.routinePhrases = unusual.filter(isRoutine);
    this.phrases = unique([...LEVEL_PHRASES, ...unusual.map(({ phrase }) => phrase)]);
  }

  add(record: LogRecord): boolean {
    const { commit, time, level, fields } = record;
    if (commit && (time ?? 0) >= (this.commit?.time ?? 0)) this.commit = { commit, time };
    // Readers may skip the routine records that only another signature would match, so none may count.
    const routine = fields && (level === 'INFO' || level === 'DEBUG');
    const match = routine ? this.#classifyRoutine(record) : this.#classifyAny(record);
    if (match) this.#merge(sightingOf(match, record), true);
    return match !== undefined;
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
    const key = keyOf(sighting.fields);
    const known = sightings.get(key);
    sightings.set(key, known ? combine(known, sighting, quiet, distinct) : sighting);
    if (sightings.size > MOST_PER_RULE) sightings.delete(stalestOf(sightings));
  }
}

/** The fields' order depends on which part of a record gave each, and on the release that stored them. */
function keyOf(fields: Fields): string {
  let key = '';
  for (const name of Object.keys(fields).sort()) key += `${name}\0${fields[name]}\0`;
  return key;
}

function stalestOf(sightings: Map<string, Sighting>): string {
  let stalest = { key: '', last: Number.POSITIVE_INFINITY };
  sightings.forEach(({ last = 0 }, key) => {
    if (last < stalest.last) stalest = { key, last };
  });
  return stalest.key;
}

const minuteOf = (time = 0): number => Math.floor(time / minutes(1));

function combine(a: Sighting, b: Sighting, quiet: number, distinct: boolean): Sighting {
  const newer = (a.last ?? 0) > (b.last ?? 0) ? a : b;
  const older = newer === a ? b : a;
  const gap = newer.first !== undefined && older.last !== undefined ? newer.first - older.last : undefined;
  if (gap !== undefined && gap > quiet) return newer;

  const repeated = !distinct && (gap ?? 0) <= 0;
  const shared = minuteOf(newer.first) <= minuteOf(older.last) ? 1 : 0;
  return {
    rule: newer.rule,
    fields: newer.fields,
    count: repeated ? Math.max(a.count, b.count) : a.count + b.count,
    first: earliest([a.first, b.first]),
    last: newer.last,
    activeMinutes: repeated ? Math.max(a.activeMinutes, b.activeMinutes) : a.activeMinutes + b.activeMinutes - shared,
    sample: newer.sample,
    link: newer.link,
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
