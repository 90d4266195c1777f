import * as z from 'zod';
import { unique } from '../../base/collections.ts';
import { redact } from '../../base/redact.ts';
import { clip, oneLine } from '../../base/text.ts';
import { earliest, latest, minutes } from '../../base/time.ts';
import type { LogCoverage, LogRecord } from '../model/log.ts';
import { classifierFor, type Fields, type Match, type Matcher } from './classifier.ts';

const SAMPLE_LENGTH = 400;
const FIELD_LENGTH = 300;
/** No rule asks for more different minutes than this. */
const MAX_MINUTES = 6;

/** One episode of one signature with one set of fields. */
export const logMatchSchema = z.object({
  rule: z.string(),
  fields: z.partialRecord(z.string(), z.string()),
  count: z.number(),
  first: z.number().optional(),
  last: z.number().optional(),
  /** It was seen in at least so many different minutes, which tells a burst from a fault that goes on. */
  activeMinutes: z.number(),
  /** The first few of them that were found, so that none is counted twice. */
  minutes: z.array(z.number()).optional(),
  sample: z.string(),
  link: z.string().optional(),
});

export interface LogMatch<Own extends string = string> extends Omit<z.infer<typeof logMatchSchema>, 'fields'> {
  fields: Fields<Own>;
}

/** Returns a function that matches one text against the rules, whatever its log level. */
export function textMatcher(rules: readonly Matcher[]): (record: LogRecord) => LogMatch | undefined {
  const classifier = classifierFor(rules);
  return (record) => {
    const match = classifier(record);
    return match && presentable(logMatchOf(match, record));
  };
}

export const logMatchOf = ({ rule, fields, text }: Match, { time, link }: LogRecord): LogMatch => ({
  rule: rule.id,
  fields,
  count: 1,
  first: time,
  last: time,
  activeMinutes: 1,
  minutes: undefined,
  sample: text,
  link,
});

export const presentableFields = (fields: Fields): Fields =>
  Object.fromEntries(Object.entries(fields).map(([name, value = '']) => [name, clip(oneLine(value), FIELD_LENGTH)]));

/** Done once a match is wanted, not for each line. Redacting comes first: a secret cut short may not be recognised. */
export function presentable(logMatch: LogMatch): LogMatch {
  const fields = Object.fromEntries(Object.entries(logMatch.fields).map(([name, value = '']) => [name, redact(value)]));
  return { ...logMatch, fields: presentableFields(fields), sample: abridged(redact(logMatch.sample)) };
}

/** Wrapped errors name the operation first and the cause last. */
export function abridged(error: string): string {
  const text = oneLine(error);
  if (text.length <= SAMPLE_LENGTH) return text;
  return oneLine(`${clip(text, SAMPLE_LENGTH / 2)}${text.slice(-SAMPLE_LENGTH / 2)}`);
}

const minuteOf = (time = 0): number => Math.floor(time / minutes(1));

const minutesOf = ({ minutes: known, first, last }: LogMatch): number[] => known ?? [minuteOf(first), minuteOf(last)];

/** Joins two parts of one episode. Unless they are `distinct`, they may be the very same lines, read twice. */
export function combine(a: LogMatch, b: LogMatch, distinct: boolean): LogMatch {
  const [older, newer] = (a.last ?? 0) > (b.last ?? 0) ? [b, a] : [a, b];
  const repeated = !distinct && (newer.first ?? 0) <= (older.last ?? 0);
  const seenIn = a.minutes?.length === MAX_MINUTES ? a.minutes : unique([...minutesOf(a), ...minutesOf(b)]);
  return {
    rule: newer.rule,
    fields: newer.fields,
    count: repeated ? Math.max(a.count, b.count) : a.count + b.count,
    first: earliest([a.first, b.first]),
    last: newer.last,
    activeMinutes: Math.max(a.activeMinutes, b.activeMinutes, Math.min(seenIn.length, MAX_MINUTES)),
    minutes: seenIn.length > MAX_MINUTES ? seenIn.slice(0, MAX_MINUTES) : seenIn,
    sample: newer.sample,
    link: newer.link,
  };
}

type QuietPeriods = Pick<Matcher, 'quiet' | 'quietWith'>;

/** How long Karpenter may go without repeating an error that has these fields. */
export function quietFor({ quiet, quietWith }: QuietPeriods, has: (field: string) => boolean): number {
  let longest = quiet;
  for (const field in quietWith) if (has(field)) longest = Math.max(longest, quietWith[field] ?? 0);
  return longest;
}

/** Only time in which the log could be trusted counts as quiet. */
export const silentSince = (last: number, quiet: number, logs: LogCoverage): boolean =>
  logs.ok && logs.value.trusted.to - Math.max(last, logs.value.trusted.from) >= quiet;

/** Whether a match is still evidence. */
export function stillHolds({ last, fields }: LogMatch, rule: QuietPeriods, logs: LogCoverage): boolean {
  const quiet = quietFor(rule, (field) => field in fields);
  return last === undefined || !silentSince(last, quiet, logs);
}

export const fieldValues = <F extends Fields>(
  logMatches: readonly { fields: F }[],
  field: keyof F & string,
): string[] => unique(logMatches.flatMap(({ fields }) => fields[field] ?? [])).sort();

export const firstSeen = (logMatches: readonly LogMatch[]): number | undefined =>
  earliest(logMatches.map(({ first }) => first));

export const lastSeen = (logMatches: readonly LogMatch[]): number | undefined =>
  latest(logMatches.map(({ last }) => last));

/** At least this many different minutes saw one of them. */
export const activeMinutes = (logMatches: readonly LogMatch[]): number =>
  logMatches.reduce((most, one) => Math.max(most, one.activeMinutes), new Set(logMatches.flatMap(minutesOf)).size);
