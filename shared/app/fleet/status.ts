/** What is open across the fleet, as `karpwatch status` shows it. */
import * as z from 'zod';
import { iso } from '../../base/time.ts';
import type { ClusterRecord } from '../../core/decision/cluster-record.ts';
import { type Finding, findingSchema, mostSevereFirst } from '../../core/findings/finding.ts';
import {
  inForce,
  type Selector,
  type Silence,
  selectsCluster,
  selectsFinding,
  silenceSchema,
} from '../../core/findings/silence.ts';
import { clusterSchema } from '../../core/model/cluster.ts';
import { readinessSchema } from '../../core/preflight/readiness.ts';
import { clusterRecords } from '../../io/store/cluster-records.ts';
import { errorsOf } from '../../io/store/documents.ts';
import { fleetRecords } from '../../io/store/fleet-records.ts';
import { silenceLists } from '../../io/store/silences.ts';
import type { Table } from '../../io/store/table.ts';
import { backlogSchema, backlogs } from '../delivery/backlog.ts';
import { isOverdue } from './metrics.ts';

const version = z.object({ version: z.string().nullable() });

const clusterStatusSchema = z.object({
  cluster: clusterSchema,
  auditedAt: z.iso.datetime(),
  overdue: z.boolean().describe('Whether it has missed three sweeps, so that its findings are out of date'),
  karpenter: version,
  kubernetes: version,
  readiness: readinessSchema.nullable().describe('For the target in the settings, if there is one'),
  findings: z.array(findingSchema).describe('The pending and firing findings'),
});

export const statusSchema = z.object({
  schemaVersion: z.literal(1),
  at: z.iso.datetime(),
  clusters: z.array(clusterStatusSchema),
  silences: z.array(silenceSchema),
  undelivered: z.array(backlogSchema),
  unsearched: z
    .array(z.object({ account: z.string().nullable(), region: z.string().nullable(), error: z.string() }))
    .describe(
      'The searches that failed, so clusters may be missing. Account and region are null for the organization itself',
    ),
  unreadable: z
    .array(z.string())
    .describe('Each stored item that is damaged or of a newer version, and so left out above'),
});

export type Status = z.infer<typeof statusSchema>;
export type ClusterStatus = z.infer<typeof clusterStatusSchema>;

export async function statusOf(table: Table, selector: Selector, now: number): Promise<Status> {
  const [all, lists, undelivered, fleet] = await Promise.all([
    clusterRecords.list(table),
    silenceLists.list(table),
    backlogs(table),
    fleetRecords.list(table),
  ]);
  const silences = inForce(lists.found[0]?.silences ?? [], now);
  const wantsFindings = selector.finding !== undefined || selector.rule !== undefined;
  const clusters = all.found
    .filter(({ departed, cluster }) => !departed && selectsCluster(selector, cluster))
    .map((record) => ({
      cluster: record.cluster,
      auditedAt: iso(record.auditedAt),
      overdue: isOverdue(record, now),
      karpenter: { version: record.karpenterVersion ?? null },
      kubernetes: { version: record.kubernetesVersion ?? null },
      readiness: record.readiness ?? null,
      findings: openIn(record, silences).filter((finding) => selectsFinding(selector, finding)),
    }))
    .filter(({ findings }) => findings.length > 0 || !wantsFindings)
    .sort((a, b) => a.cluster.name.localeCompare(b.cluster.name));
  const unsearched = fleet.found.flatMap(({ entry }) =>
    entry.type === 'discovery' && entry.error
      ? { account: entry.account, region: entry.region, error: entry.error }
      : [],
  );
  const unreadable = errorsOf(all, lists, undelivered, fleet);
  return { schemaVersion: 1, at: iso(now), clusters, silences, undelivered: undelivered.found, unsearched, unreadable };
}

/** With the silences as they are now, and not as the last audit found them. */
function openIn({ cluster, findings }: ClusterRecord, silences: Silence[]): Finding[] {
  const own = silences.filter(({ match }) => selectsCluster(match, cluster));
  return findings
    .map(({ finding }) => finding)
    .filter(({ status }) => status !== 'resolved')
    .map((finding) => ({ ...finding, silencedBy: own.find(({ match }) => selectsFinding(match, finding))?.id ?? null }))
    .sort(mostSevereFirst);
}
