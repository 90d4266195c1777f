import type { Backlog } from '../../shared/app/delivery/backlog.ts';
import { findingLines } from '../../shared/app/delivery/plain-text.ts';
import { standing } from '../../shared/app/delivery/wording.ts';
import type { ClusterStatus, Status } from '../../shared/app/fleet/status.ts';
import { oneLine, plural } from '../../shared/base/text.ts';
import { readableSpan, readableTime } from '../../shared/base/time.ts';
import { type Finding, mostSevereFirst, rootsAmong, SEVERITIES } from '../../shared/core/findings/finding.ts';
import { labelOf } from '../../shared/core/model/cluster.ts';
import { columns } from './columns.ts';
import { paragraphs, titledList } from './layout.ts';
import { silenceTable } from './silence-text.ts';
import { widthOf } from './terminal.ts';

interface Layout {
  columns?: number;
  details: boolean;
  filtered: boolean;
}

export function statusText(status: Status, layout: Layout): string {
  const { at, clusters, silences, undelivered, unsearched, unreadable } = status;
  const width = widthOf(layout);
  const ago = (time: string): string => `${readableSpan(Date.parse(at) - Date.parse(time))} ago`;
  const list = (title: string, items: string[]): string[] => titledList(title, items, width);
  const open = clusters
    .flatMap((owner) => rootsAmong(owner.findings).map((finding) => ({ finding, owner })))
    .sort((a, b) => mostSevereFirst(a.finding, b.finding));

  return paragraphs([
    clusters.length > 0 ? clusterTable(clusters, ago) : [],
    ...open.map(({ finding, owner }) => findingParagraph(finding, owner, layout.details, width)),
    list('Not ready for the target', clusters.flatMap(obstacles)),
    silences.length > 0 ? silenceTable(silences) : [],
    list(
      'Not searched',
      unsearched.map(({ account, region, error }) => (account ? `${account} ${region}: ${error}` : error)),
    ),
    // An item with no error is just waiting to be sent.
    list(
      'Undelivered',
      undelivered.filter(({ error }) => error).map((backlog) => backlogText(backlog, ago)),
    ),
    list('Not readable', unreadable),
    [summary(status, open.length, layout)],
  ]);
}

function summary({ clusters, unreadable }: Status, open: number, { filtered, details }: Layout): string {
  const gap =
    unreadable.length > 0 ? ` This leaves out ${plural(unreadable.length, 'stored item')} that cannot be read.` : '';
  if (clusters.length === 0 && !gap)
    return filtered ? 'Nothing matches the filters.' : 'No cluster has been audited yet.';
  const overdue = clusters.filter((status) => status.overdue).length;
  const hint = open > 0 && !details ? ' --details prints the fixes.' : '';
  return `${plural(clusters.length, 'cluster')}${overdue > 0 ? ` (${overdue} overdue)` : ''}, ${plural(open, 'open finding')}.${gap}${hint}`;
}

function clusterTable(clusters: ClusterStatus[], ago: (time: string) => string): string[] {
  const { karpenter, kubernetes } = clusters.find(({ readiness }) => readiness)?.readiness?.target ?? {};
  const target = [karpenter, kubernetes && `KUBERNETES ${kubernetes}`].filter(Boolean).join(', ');
  return columns([
    ['CLUSTER', 'ACCOUNT', 'REGION', 'KARPENTER', 'LAST AUDIT', 'OPEN', `FOR ${target}`],
    ...clusters.map((status) => [
      status.cluster.name,
      status.cluster.account ?? '',
      status.cluster.region ?? '',
      status.karpenter.version ?? '-',
      `${ago(status.auditedAt)}${status.overdue ? ', OVERDUE' : ''}`,
      severityCounts(rootsAmong(status.findings)),
      status.readiness?.verdict.replace('-', ' ') ?? '',
    ]),
  ]);
}

function obstacles({ cluster, readiness }: ClusterStatus): string[] {
  if (readiness?.verdict === 'unknown') return [`${labelOf(cluster)}: unknown, as ${readiness.detail}`];
  return readiness?.blockers.map(({ title }) => `${labelOf(cluster)}: ${title}`) ?? [];
}

const severityCounts = (findings: Finding[]): string =>
  SEVERITIES.toReversed()
    .map((wanted) => ({ wanted, count: findings.filter(({ severity }) => severity === wanted).length }))
    .flatMap(({ wanted, count }) => (count > 0 ? `${count} ${wanted}` : []))
    .join(', ') || 'none';

function findingParagraph(
  finding: Finding,
  { cluster, findings }: ClusterStatus,
  details: boolean,
  width: number,
): string[] {
  const symptoms = findings.filter(({ causedBy }) => causedBy === finding.id).length;
  const facts = [
    `finding ${finding.id}`,
    ...(details ? [] : [finding.rule, `since ${readableTime(finding.firstSeen)}`]),
    ...(symptoms > 0 ? [`explains ${symptoms} more`] : []),
    ...(finding.silencedBy ? [`silenced by ${finding.silencedBy}`] : []),
  ];
  return [
    oneLine(`${standing(finding)} ${labelOf(cluster)}: ${finding.title}`),
    ...[facts.join(', '), ...(details ? findingLines(finding, width - 2) : [])].map((line) => `  ${line}`),
  ];
}

function backlogText(
  { destination, address, waiting, waitingSince, parked, error }: Backlog,
  ago: (time: string) => string,
): string {
  const counts = [
    ...(waitingSince ? [`${waiting} waiting, the oldest from ${ago(waitingSince)}`] : []),
    ...(parked > 0 ? [`${parked} parked until karpwatch replay`] : []),
  ];
  return `${destination} ${address}: ${counts.join('; ')}. Last error: ${error}`;
}
