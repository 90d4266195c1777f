import { minutes } from '../../base/time.ts';
import { type Read, unread } from './read.ts';

/** One entry of the controller's log, whatever its encoding and whatever carried it. */
export interface LogRecord {
  time?: number;
  /** The message and the error together: which of the two has the cause depends on the release. */
  text: string;
  /** In upper case. Undefined for a line that has none, such as a process's panic. */
  level?: string;
  /** A JSON or console record's own keys, such as `NodePool`. */
  fields?: Readonly<Record<string, unknown>>;
  /** The git commit of the binary that wrote it. */
  commit?: string;
  /** Where a person can see the line. */
  link?: string;
}

/** Receives a log's records, and lists the phrases that let a reader skip other lines. */
export interface LogListener {
  /** Takes a record, and says whether a rule matched it. */
  add(record: LogRecord): boolean;
  /** Every line that matters contains one of these. None has a quote or a backslash. */
  phrases: readonly string[];
  /** An INFO or DEBUG line that contains none of these matters only for its time and commit. */
  routinePhrases: readonly string[];
}

export interface Span {
  from: number;
  to: number;
}

/** A log that is trusted up to this long ago is current: shippers batch lines, and clocks differ. */
export const STALE_AFTER = minutes(5);

export interface LogWindow {
  source: string;
  from?: number;
  to?: number;
  /** The span in which the absence of an error counts as evidence: read without a gap, from a source shown to be alive. */
  trusted: Span;
  /** The part of the window that was left unread. `overflow` means that it contained more than one audit reads. */
  skipped?: Span & { why: string; overflow?: boolean };
  /** Whether this source delivers each line only once across audits. A file may be audited twice. */
  incremental: boolean;
}

export type LogCoverage = Read<LogWindow>;

export const NO_LOG = unread('not-given', 'no log was given');
