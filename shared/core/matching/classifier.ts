import { memoize } from '../../base/memoize.ts';
import type { LogRecord } from '../model/log.ts';
import { phraseFinder } from './phrase-finder.ts';

/** The cause comes early in an error, and this bounds the time that any pattern can take. */
const SCANNED_LENGTH = 8192;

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
export interface Matcher {
  id: string;
  signatures: readonly Signature[];
  /** Further fields: the named groups of whichever of these match the text. An earlier pattern wins. */
  details?: readonly RegExp[];
  /** Further fields, from anywhere in a record that a signature has matched. */
  fieldsOf?(record: LogRecord): Partial<Fields>;
  /** How long a line stays evidence. Lines further apart than this belong to different episodes. */
  quiet: number;
  /** By field, a longer time for the errors that have it, which Karpenter repeats less often. */
  quietWith?: Readonly<Record<string, number>>;
  /** The fields that a verdict rests on. In a flood, only these are kept of every line. */
  decisiveFields?: readonly string[];
}

export interface Match {
  rule: Matcher;
  fields: Fields;
  /** As much of the record's text as was looked at. */
  text: string;
}

/** What a signature makes of a text. */
type SignatureMatch = Pick<Match, 'rule' | 'fields'> & Pick<Signature, 'when'>;

export type Classifier = (record: LogRecord) => Match | undefined;

export function classifierFor(
  rules: readonly Matcher[],
  wanted: (signature: Signature) => boolean = () => true,
): Classifier {
  const candidatesIn = phraseFinder(
    rules.flatMap((rule) =>
      // Spelled out so that all have one shape, which V8 reads fastest.
      rule.signatures
        .filter(wanted)
        .map(({ phrase, pattern, means, when }) => ({ rule, phrase, pattern, means, when })),
    ),
  );

  /** The signatures that a text matches, up to the first that asks nothing more of its record. */
  function readingsOf(text: string): SignatureMatch[] {
    const readings: SignatureMatch[] = [];
    for (const { rule, pattern, means, when } of candidatesIn(text)) {
      const found = pattern?.exec(text);
      if (found === null) continue;
      readings.push({ rule, when, fields: merged(rule.details && captured(text, rule.details), found?.groups, means) });
      if (!when) break;
    }
    return readings;
  }
  // A controller retries what fails, so most texts have been seen before.
  const recall = memoize(readingsOf);

  return (whole) => {
    const record = whole.text.length > SCANNED_LENGTH ? { ...whole, text: whole.text.slice(0, SCANNED_LENGTH) } : whole;
    for (const { rule, when, fields } of recall(record.text)) {
      if (when?.(record) === false) continue;
      return { rule, fields: rule.fieldsOf ? merged(rule.fieldsOf(record), fields) : fields, text: record.text };
    }
    return undefined;
  };
}

/** The named groups of whichever patterns match. An earlier pattern wins. */
export function captured(text: string, patterns: readonly RegExp[]): Partial<Fields> {
  const fields: Partial<Fields> = {};
  for (const pattern of patterns) {
    const groups = pattern.exec(text)?.groups;
    for (const name in groups) if (groups[name]) fields[name] ??= groups[name];
  }
  return fields;
}

/** Empty values are left out, and of the others the last wins. */
function merged(...sources: (Partial<Fields> | undefined)[]): Fields {
  const fields: Fields = {};
  for (const source of sources) {
    for (const name in source) {
      const value = source[name];
      if (value) fields[name] = value;
    }
  }
  return fields;
}

/** By field, every value that it took. */
export type FieldValues = Partial<Record<string, string[]>>;
