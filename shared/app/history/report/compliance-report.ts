/** The figures of a compliance report, computed from the timelines of a period. */
import * as z from 'zod';
import { seconds } from '../../../base/time.ts';
import { findingSchema, SEVERITIES, severityRank } from '../../../core/findings/finding.ts';
import { selectsCluster, silenceSchema } from '../../../core/findings/silence.ts';
import { gapSchema } from '../../../core/history/coverage.ts';
import { clusterSchema, namedCluster } from '../../../core/model/cluster.ts';
import { clipped, gapsIn, lengthOf, type Period, type Timeline } from '../verify/timeline.ts';
import { verificationSchema } from '../verify/verification.ts';
import type { Verified } from '../verify/verify.ts';

const time = z.iso.datetime();
const periodSchema = z.object({ from: time, to: time });

const clusterSummarySchema = z.object({
  cluster: clusterSchema,
  watched: z.array(periodSchema).describe('From its first audit to its departure, within the period'),
  departed: z.boolean(),
  coverage: z.number().describe('The share of the watched time outside gaps, from 0 to 1'),
  audits: z.object({ full: z.int(), partial: z.int(), blind: z.int() }),
  gaps: z.array(gapSchema),
  karpenterVersion: z.string().nullable().describe('The last version known at the end of the period'),
  versionChanges: z.array(z.object({ at: time, from: z.string(), to: z.string() })),
});

const findingSummarySchema = findingSchema
  .pick({ id: true, rule: true, title: true, severity: true, firstSeen: true, resolvedAt: true })
  .extend({
    cluster: clusterSchema,
    resolution: z.enum(['fixed', 'cluster-deleted', 'withdrawn', 'lapsed']).nullable(),
    symptom: z.boolean().describe('Whether another finding explained it throughout'),
    silencedBy: z.array(z.string()),
  });

const fixTimes = z.object({
  name: z.string(),
  fixed: z.int(),
  medianSeconds: z.number(),
  p90Seconds: z.number(),
  longestSeconds: z.number(),
});

export const complianceReportSchema = z.object({
  schemaVersion: z.literal(1),
  period: periodSchema,
  coverage: z.number().describe('The coverage of all clusters together'),
  clusters: z.array(clusterSummarySchema).describe('Sorted by coverage, lowest first'),
  findings: z
    .array(findingSummarySchema)
    .describe('Each finding at its highest severity. One that ended after the period is shown as open'),
  timeToResolve: z
    .object({ bySeverity: z.array(fixTimes), byRule: z.array(fixTimes) })
    .describe('From first evidence to fix, without symptoms'),
  silences: z.array(
    silenceSchema.extend({
      removal: z.object({ at: time, author: z.string(), reason: z.string().nullable() }).nullable(),
    }),
  ),
  verification: verificationSchema,
});

export type ComplianceReport = z.infer<typeof complianceReportSchema>;
export type ClusterSummary = z.infer<typeof clusterSummarySchema>;
export type FindingSummary = z.infer<typeof findingSummarySchema>;
export type FixTimes = z.infer<typeof fixTimes>;

export const totalOf = (spans: Period[]): number => spans.reduce((sum, span) => sum + lengthOf(span), 0);

function coverageOf(clusters: Pick<ClusterSummary, 'watched' | 'gaps' | 'audits'>[]): number {
  const watched = totalOf(clusters.flatMap((cluster) => cluster.watched));
  // A single audit covers no time, and either saw the cluster or did not.
  if (watched === 0) return Number(clusters.some(({ audits }) => audits.full + audits.partial > 0));
  return Math.max(0, 1 - totalOf(clusters.flatMap(({ gaps }) => gaps)) / watched);
}

function clusterOf(timeline: Timeline, period: Period): ClusterSummary {
  const watched = clipped(
    timeline.watched.map(({ from, to = period.to }) => ({ from, to })),
    period,
  );
  const seen = { watched, gaps: gapsIn(timeline, period), audits: timeline.audits };
  const versions = timeline.versions.filter(({ at }) => at <= period.to);
  return {
    cluster: namedCluster(timeline.chain),
    ...seen,
    departed: !timeline.watched.some(({ from, to }) => from <= period.to && (to === undefined || to > period.to)),
    coverage: coverageOf([seen]),
    karpenterVersion: versions.at(-1)?.version ?? null,
    versionChanges: versions.flatMap(({ at, version }, index) => {
      const before = versions[index - 1];
      return before && at >= period.from ? { at, from: before.version, to: version } : [];
    }),
  };
}

function findingsOf({ chain, episodes }: Timeline, { from, to }: Period): FindingSummary[] {
  const cluster = namedCluster(chain);
  return [...episodes.values()]
    .filter(({ firstSeen, resolvedAt }) => firstSeen <= to && (resolvedAt ?? to) >= from)
    .map((episode) => ({
      ...episode,
      cluster,
      ...((episode.resolvedAt ?? to) > to && { resolvedAt: null, resolution: null }),
    }));
}

function fixTimesBy(field: 'severity' | 'rule', findings: FindingSummary[]): FixTimes[] {
  const groups = new Map<string, number[]>();
  for (const { resolution, symptom, firstSeen, resolvedAt, [field]: name } of findings) {
    if (resolution !== 'fixed' || symptom || !resolvedAt) continue;
    const spans = groups.get(name) ?? [];
    groups.set(name, spans);
    spans.push(lengthOf({ from: firstSeen, to: resolvedAt }) / seconds(1));
  }
  return [...groups].map(([name, spans]) => {
    spans.sort((a, b) => a - b);
    const rank = (share: number): number => spans[Math.ceil(share * spans.length) - 1] ?? 0;
    const medianSeconds = (rank(0.5) + (spans[Math.floor(spans.length / 2)] ?? 0)) / 2;
    return { name, fixed: spans.length, medianSeconds, p90Seconds: rank(0.9), longestSeconds: rank(1) };
  });
}

export function complianceReportOf({ verification, timelines, period }: Verified): ComplianceReport {
  const clusters = timelines
    .map((timeline) => clusterOf(timeline, period))
    .filter(({ watched }) => watched.length > 0)
    .sort((a, b) => a.coverage - b.coverage || a.cluster.name.localeCompare(b.cluster.name));
  const findings = timelines
    .flatMap((timeline) => findingsOf(timeline, period))
    .sort((a, b) => a.firstSeen.localeCompare(b.firstSeen) || severityRank(b.severity) - severityRank(a.severity));
  const bySeverity = fixTimesBy('severity', findings);
  return {
    schemaVersion: 1,
    period,
    coverage: coverageOf(clusters),
    clusters,
    findings,
    timeToResolve: {
      bySeverity: SEVERITIES.toReversed().flatMap((severity) => bySeverity.filter(({ name }) => name === severity)),
      byRule: fixTimesBy('rule', findings).sort((a, b) => b.medianSeconds - a.medianSeconds),
    },
    silences: timelines
      .flatMap(({ silences }) => [...silences.values()])
      .map((silence) => ({ ...silence, removal: silence.removal ?? null }))
      .filter(({ createdAt, endsAt, removal }) => createdAt <= period.to && (removal?.at ?? endsAt) >= period.from)
      .filter(({ match }) => clusters.length === 0 || clusters.some(({ cluster }) => selectsCluster(match, cluster))),
    verification,
  };
}
