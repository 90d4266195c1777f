/** Gives a line of text to the first rule that knows it. */
import type { LogRecord } from '../snapshot/log.ts';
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
  /** For a phrase that healthy controllers log all day: keys under which a record that `when` refuses names an object. */
  unlessNaming?: readonly string[];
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

export interface Match {
  rule: Listener;
  fields: Fields;
  /** As much of the record's text as was looked at. */
  text: string;
}

export type Classifier = (record: LogRecord) => Match | undefined;

export function classifierFor(
  rules: readonly Listener[],
  wanted: (signature: Signature) => boolean = () => true,
): Classifier {
  const candidatesIn = phraseFinder(
    rules.flatMap((rule) =>
      // Spelled out so that all have one shape, which V8 reads fastest.
      rule.signatures
        .filter(wanted)
        .map(({ phrase, pattern, means, when }) => ({ rule, phrase, pattern, means, when })),
    ),
    SCANNED_LENGTH,
  );

  return (whole) => {
    const record = whole.text.length > SCANNED_LENGTH ? { ...whole, text: whole.text.slice(0, SCANNED_LENGTH) } : whole;
    for (const { rule, pattern, means, when } of candidatesIn(record.text)) {
      if (when?.(record) === false) continue;
      const found = pattern?.exec(record.text);
      if (found === null) continue;
      return { rule, fields: merged(rule.fieldsOf?.(record), found?.groups, means), text: record.text };
    }
    return undefined;
  };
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
