import type { Backlog } from '../shared/delivery/backlog.ts';
import { findingLines, hang, wrap } from '../shared/delivery/plain-text.ts';
import { standing } from '../shared/delivery/wording.ts';
import { type Finding, gravestFirst, SEVERITIES } from '../shared/findings/finding.ts';
import type { ClusterStatus, Status } from '../shared/fleet/status.ts';
import { labelOf } from '../shared/snapshot/cluster.ts';
import { oneLine, plural } from '../shared/text.ts';
import { readableSpan, readableTime } from '../shared/time.ts';
import { columns } from './columns.ts';
import { silenceTable } from './silence-text.ts';
import { widthOf } from './terminal.ts';

interface Layout {
  columns?: number;
  details: boolean;
  filtered: boolean;
}

/** A symptom is left to its cause, where that is shown. */
const rootsOf = ({ findings }: ClusterStatus): Finding[] =>
  findings.filter(({ causedBy }) => !findings.some(({ id }) => id === causedBy));

export function statusText({ at, clusters, silences, undelivered }: Status, layout: Layout): string {
  const width = widthOf(layout);
  const ago = (time: string): string => `${readableSpan(Date.parse(at) - Date.parse(time))} ago`;
  const open = clusters
    .flatMap((status) => rootsOf(status).map((finding) => ({ finding, status })))
    .sort((a, b) => gravestFirst(a.finding, b.finding));
  const overdue = clusters.filter((status) => status.overdue).length;
  // A letter is in the outbox for a moment on its way out.
  const stuck = undelivered.filter(({ error, parked }) => error || parked > 0);

  const paragraphs = [
    clusters.length > 0 ? clusterTable(clusters, ago) : [],
    ...open.map(({ finding, status }) => findingParagraph(finding, status, layout.details, width)),
    silences.length > 0 ? silenceTable(silences) : [],
    stuck.length > 0
      ? ['Undelivered', ...stuck.flatMap((backlog) => hang('  - ', wrap(backlogText(backlog, ago), width - 4)))]
      : [],
    [
      clusters.length === 0
        ? layout.filtered
          ? 'Nothing fits the filters.'
          : 'No cluster has been audited yet.'
        : `${plural(clusters.length, 'cluster')}${overdue > 0 ? ` (${overdue} overdue)` : ''}, ${plural(open.length, 'open finding')}.${open.length > 0 && !layout.details ? ' --details prints the fixes.' : ''}`,
    ],
  ];
  return `${paragraphs
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join('\n'))
    .join('\n\n')}\n`;
}

const clusterTable = (clusters: ClusterStatus[], ago: (time: string) => string): string[] =>
  columns([
    ['CLUSTER', 'ACCOUNT', 'REGION', 'KARPENTER', 'LAST AUDIT', 'OPEN'],
    ...clusters.map((status) => [
      status.cluster.name,
      status.cluster.account ?? '',
      status.cluster.region ?? '',
      status.karpenter.version ?? '-',
      `${ago(status.auditedAt)}${status.overdue ? ', OVERDUE' : ''}`,
      tallyOf(rootsOf(status)),
    ]),
  ]);

const tallyOf = (findings: Finding[]): string =>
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
