/** Counts log records into matches, in memory that does not grow with the log. */

import { unique } from '../../base/collections.ts';
import type { LoggedCommit } from '../karpenter/install.ts';
import type { LogListener, LogRecord } from '../model/log.ts';
import { type Classifier, classifierFor, type Fields, type Matcher, type Signature } from './classifier.ts';
import { combine, type LogMatch, logMatchOf, presentable, quietFor } from './log-match.ts';

/** Each rule keeps this many sets of fields whole. The others keep their decisive fields, counts and times. */
const MAX_EXAMPLES = 50;
/** Past this, even the decisive fields go. The lines still count, toward every subject of their rule. */
const MAX_SUBJECTS = 500;
/** Lines that come out of order can join two episodes, so a few are kept apart until the end. */
const MAX_EPISODES = 8;
/** Every record at these levels is wanted, so that an error no rule knows is still seen. */
const LEVEL_PHRASES = ['ERROR', 'FATAL', 'PANIC', 'panic'];

/** Marks a total, so that a rule knows that the examples do not name all that failed. */
const UNLISTED = { unlisted: 'true' };

/** By their fields, the episodes of one rule, newest first. */
type Episodes = Map<string, LogMatch[]>;

const isRoutine = ({ logged }: Signature): boolean => logged === 'routinely';

export class MatchAggregator implements LogListener {
  readonly phrases: readonly string[];
  readonly routinePhrases: readonly string[];
  /** The commit on the newest line that has one. */
  commit?: LoggedCommit;
  readonly #classifyAny: Classifier;
  readonly #classifyRoutine: Classifier;
  readonly #byRule: Map<string, { rule: Matcher; examples: Episodes; totals: Episodes }>;

  constructor(rules: readonly Matcher[]) {
    this.#classifyAny = classifierFor(rules);
    this.#classifyRoutine = classifierFor(rules, isRoutine);
    this.#byRule = new Map(rules.map((rule) => [rule.id, { rule, examples: new Map(), totals: new Map() }]));
    const unusual = rules.flatMap(({ signatures }) => signatures).filter(({ logged }) => logged);
    this.routinePhrases = unusual.filter(isRoutine).map(({ phrase }) => phrase);
    this.phrases = unique([...LEVEL_PHRASES, ...unusual.map(({ phrase }) => phrase)]);
  }

  add(record: LogRecord): boolean {
    const { commit, time, level, fields } = record;
    if (commit && (time ?? 0) >= (this.commit?.time ?? 0)) this.commit = { commit, time };
    // Readers may skip the routine records that only another signature would match, so none may count.
    const routine = fields && (level === 'INFO' || level === 'DEBUG');
    const match = routine ? this.#classifyRoutine(record) : this.#classifyAny(record);
    if (match) this.#count(logMatchOf(match, record), true);
    return match !== undefined;
  }

  /** Adds what earlier audits saw. Unless `distinct`, those may be the very lines that were just read. */
  addStored(logMatches: readonly LogMatch[], distinct: boolean): void {
    for (const logMatch of logMatches) this.#count(logMatch, distinct);
  }

  /** The latest episode of each. */
  get logMatches(): LogMatch[] {
    return [...this.#byRule.values()].flatMap(({ examples, totals }) =>
      [...totals.values(), ...examples.values()].flatMap((episodes) => episodes.slice(0, 1).map(presentable)),
    );
  }

  #count(logMatch: LogMatch, distinct: boolean): void {
    const kept = this.#byRule.get(logMatch.rule);
    if (!kept) return;
    const { rule, examples, totals } = kept;
    merge(logMatch, keyOf(logMatch.fields), logMatch.fields.unlisted ? totals : examples, rule, distinct);
    if (examples.size <= MAX_EXAMPLES) return;

    const oldest = oldestOf(examples);
    for (const episode of examples.get(oldest) ?? []) {
      const decisive = Object.entries(episode.fields).filter(([name]) => rule.decisiveFields?.includes(name));
      const reduced = { ...Object.fromEntries(decisive), ...UNLISTED };
      const fields = totals.size < MAX_SUBJECTS || totals.has(keyOf(reduced)) ? reduced : UNLISTED;
      merge({ ...episode, fields }, keyOf(fields), totals, rule, distinct);
    }
    examples.delete(oldest);
  }
}

/** Merges a match into each episode that is less than a quiet period away. */
function merge(logMatch: LogMatch, key: string, all: Episodes, rule: Matcher, distinct: boolean): void {
  const quiet = quietFor(rule, (field) => field in logMatch.fields);
  const apart: LogMatch[] = [];
  let joined = logMatch;
  for (const episode of all.get(key) ?? []) {
    if (gapBetween(episode, joined) > quiet) apart.push(episode);
    else joined = combine(episode, joined, distinct);
  }
  const episodes = apart.length === 0 ? [joined] : [joined, ...apart].sort((a, b) => (b.last ?? 0) - (a.last ?? 0));
  all.set(key, episodes.length > MAX_EPISODES ? episodes.slice(0, MAX_EPISODES) : episodes);
}

/** A line with no timestamp belongs to every episode. */
function gapBetween(a: LogMatch, b: LogMatch): number {
  if (a.first === undefined || a.last === undefined || b.first === undefined || b.last === undefined) return 0;
  return Math.max(a.first - b.last, b.first - a.last);
}

/** The fields' order depends on which part of a record gave each, and on the release that stored them. */
function keyOf(fields: Fields): string {
  let key = '';
  for (const name of Object.keys(fields).sort()) key += `${name}\0${fields[name]}\0`;
  return key;
}

function oldestOf(all: Episodes): string {
  let oldest = { key: '', last: Number.POSITIVE_INFINITY };
  all.forEach((episodes, key) => {
    const last = episodes[0]?.last ?? 0;
    if (last < oldest.last) oldest = { key, last };
  });
  return oldest.key;
}
