/** What a chain's records add up to: when its cluster was audited, what was found, and what it ran. */

import { unique } from '../../../base/collections.ts';
import { iso, seconds } from '../../../base/time.ts';
import { type Finding, type FindingText, maxSeverity } from '../../../core/findings/finding.ts';
import type { Silence } from '../../../core/findings/silence.ts';
import { addGap, type Gap, maxWaitFor, RECORD_EVERY, type Visibility } from '../../../core/history/coverage.ts';
import type { EntryOf, HistoryEntry } from '../../../core/history/entry.ts';
import { type HistorySelection, isWithin } from './selection.ts';

/** One finding, from its first evidence to its end. One that comes back soon after a fix is still the same. */
export interface Episode extends Pick<Finding, 'id' | 'rule' | 'title' | 'severity' | 'firstSeen' | 'resolvedAt'> {
  /** lapsed: it left the records with no resolution, as a symptom can. */
  resolution: Finding['resolution'] | 'lapsed';
  /** Whether another finding explained it throughout. */
  symptom: boolean;
  silencedBy: string[];
}

export interface Timeline {
  chain: string;
  /** From a first audit to a departure. The last has no end while the cluster is still watched. */
  watched: { from: string; to?: string }[];
  newest?: { at: string; sight: Visibility; interval: number | undefined };
  gaps: Gap[];
  /** Those within the period. */
  audits: Record<Visibility, number>;
  episodes: Map<string, Episode>;
  /** The keys of the episodes that have not ended. */
  open: Set<string>;
  versions: { at: string; version: string }[];
  silences: Map<string, Silence & { removal?: Pick<EntryOf<'silence'>, 'at' | 'author' | 'reason'> }>;
}

type FindingState = Omit<Finding, keyof Omit<FindingText, 'title'> | 'objects' | 'evidence' | 'references'>;

type AuditSummary = Pick<EntryOf<'audit'>, 'type' | 'at' | 'departed' | 'coverage'> & {
  version: string | null;
  findings: FindingState[];
};

/** The part of an entry that the timeline needs. It is small, since records stay in memory until verified. */
export type EntrySummary = AuditSummary | EntryOf<'silence'> | undefined;

export function summaryOf(entry: HistoryEntry | undefined): EntrySummary {
  if (entry?.type !== 'audit') return entry?.type === 'silence' ? entry : undefined;
  const { type, at, departed, coverage, karpenter } = entry;
  const findings = entry.findings.map(
    ({ cause, impact, objects, evidence, remedy, avoid, references, ...finding }) => finding,
  );
  return { type, at, departed, coverage, version: karpenter.version, findings };
}

export const newTimeline = (chain: string): Timeline => ({
  chain,
  watched: [],
  gaps: [],
  audits: { full: 0, partial: 0, blind: 0 },
  episodes: new Map(),
  open: new Set(),
  versions: [],
  silences: new Map(),
});

/** Adds a chain's next record to its timeline. */
export function addToTimeline(timeline: Timeline, summary: EntrySummary, period: HistorySelection): void {
  if (summary?.type === 'silence') {
    const { silence, action, at, author, reason } = summary;
    timeline.silences.set(silence.id, {
      ...silence,
      removal: action === 'removed' ? { at, author, reason } : undefined,
    });
  } else if (summary) {
    followCoverage(timeline, summary);
    followFindings(timeline, summary);
    for (const { at, sight } of summary.coverage.audits) if (isWithin(period, at)) timeline.audits[sight]++;
    const { at, version } = summary;
    if (version && version !== timeline.versions.at(-1)?.version) timeline.versions.push({ at, version });
  }
}

function followCoverage(timeline: Timeline, { at, departed, coverage }: AuditSummary): void {
  const { newest, watched, gaps } = timeline;
  const interval = coverage.intervalSeconds === null ? undefined : seconds(coverage.intervalSeconds);
  if (!newest) watched.push({ from: coverage.from });
  // Records are gone, or the table was lost. Audits without a record do not count.
  else if (Date.parse(coverage.from) - Date.parse(newest.at) > maxWaitFor(interval))
    addGap(gaps, { from: newest.at, to: coverage.from, reason: 'no-audit' });
  for (const gap of coverage.gaps) addGap(gaps, gap);

  let latest: { at: string; sight: Visibility } = newest ?? { at: coverage.from, sight: 'full' };
  for (const audit of coverage.audits) if (audit.at >= latest.at) latest = audit;
  timeline.newest = departed ? undefined : { at: latest.at, sight: latest.sight, interval };
  const span = watched.at(-1);
  if (departed && span) span.to = at;
}

function followFindings(timeline: Timeline, { at, findings }: AuditSummary): void {
  const open = new Set<string>();
  for (const {
    status,
    causedBy,
    silencedBy,
    id,
    rule,
    title,
    firstSeen,
    resolvedAt,
    resolution,
    severity,
  } of findings) {
    const key = `${id} ${firstSeen}`;
    const before = timeline.episodes.get(key);
    timeline.open.delete(key);
    if (status === 'pending' && !before) continue;
    if (status !== 'resolved') open.add(key);
    timeline.episodes.set(key, {
      id,
      rule,
      title,
      firstSeen,
      resolvedAt,
      resolution,
      severity: maxSeverity(severity, before?.severity ?? 'info'),
      symptom: (before?.symptom ?? true) && (status === 'pending' || causedBy !== null),
      silencedBy: unique([...(before?.silencedBy ?? []), ...(silencedBy ? [silencedBy] : [])]),
    });
  }
  for (const key of timeline.open)
    Object.assign(timeline.episodes.get(key) ?? {}, { resolvedAt: at, resolution: 'lapsed' });
  timeline.open = open;
}

export interface Period {
  from: string;
  to: string;
}

/** The part of each span that lies in the period. */
export const clipped = <Span extends Period>(spans: Span[], { from, to }: Period): Span[] =>
  spans
    .map((span) => ({ ...span, from: span.from > from ? span.from : from, to: span.to < to ? span.to : to }))
    .filter((span) => span.from <= span.to);

export const lengthOf = ({ from, to }: Period): number => Date.parse(to) - Date.parse(from);

/** The gaps in a period, with the one at its end if the records stop early. */
export function gapsIn({ gaps: recorded, newest }: Timeline, period: Period): Gap[] {
  const gaps = [...recorded];
  if (newest) {
    // The audits of the last hour may be in no record yet.
    const dueBy = iso(Date.parse(newest.at) + RECORD_EVERY + maxWaitFor(newest.interval));
    const rest = { from: newest.at, to: period.to };
    if (dueBy < period.to) addGap(gaps, { ...rest, reason: 'no-audit' });
    else if (newest.sight === 'blind') addGap(gaps, { ...rest, reason: 'blind' });
  }
  return clipped(gaps, period).filter((gap) => lengthOf(gap) > 0);
}
