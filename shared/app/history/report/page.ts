/** A compliance report as one page that needs nothing else: no script, font or image. */
import { compare, valid } from 'semver';
import { unique } from '../../../base/collections.ts';
import { listed } from '../../../base/text.ts';
import { days, iso, readableSpan, seconds } from '../../../base/time.ts';
import { VERSION } from '../../../base/version.ts';
import { severityRank } from '../../../core/findings/finding.ts';
import { type Cluster, labelOf, namedCluster } from '../../../core/model/cluster.ts';
import { lengthOf, type Period } from '../verify/timeline.ts';
import { bar, strip, swatch } from './charts.ts';
import {
  type ClusterSummary,
  type ComplianceReport,
  type FindingSummary,
  type FixTimes,
  totalOf,
} from './compliance-report.ts';
import { type Column, type Content, html, type Markup, table } from './markup.ts';
import { STYLE } from './style.ts';
import {
  count,
  counted,
  digestsRead,
  GAP_WORDS,
  percent,
  problemSubject,
  reachNote,
  unsealedCount,
} from './wording.ts';

/** Limits that keep the page readable. The command line lists the rest. */
const MAX_FINDINGS = 2000;
const MAX_GAPS = 50;
const MAX_PROBLEMS = 200;
const SMALL_FLEET = 25;
const APPENDIX = 'Clusters with no gap';

const minuteOf = (time: string): string => time.slice(0, 16).replace('T', ' ');
const anchorOf = (title: string): string => title.toLowerCase().replaceAll(' ', '-');
const note = (content: Content): Markup => html`<p class="note">${content}</p>`;

const clusterCell = ({ name, account, region }: Cluster): Markup =>
  html`${name}${account && html`<small class="whole">${account} · ${region}</small>`}`;

function axis(period: Period): Column {
  const label = (time: string): string => (lengthOf(period) > days(3) ? time.slice(0, 10) : minuteOf(time).slice(5));
  return [html`<span class="axis"><span>${label(period.from)}</span><span>${label(period.to)}</span></span>`, 'chart'];
}

const leftOut = (total: number, most: number, which: string, command: string): Content =>
  total > most &&
  note(html`These are the ${count(most)} ${which} of ${count(total)}. <code>${command}</code> lists them all.`);

function tiles({ verification, coverage, clusters, findings, silences }: ComplianceReport): Markup {
  const causes = findings.filter(({ symptom }) => !symptom);
  const open = causes.filter(({ resolvedAt }) => !resolvedAt);
  const critical = open.filter(({ severity }) => severity === 'critical').length;
  const gappy = clusters.filter(({ gaps }) => gaps.length > 0).length;
  const { intact, problems, records } = verification;
  const tile = (title: string, figure: Content, detail: string, style = ''): Markup =>
    html`<div><small>${title}</small><b class="${style}">${figure}</b><small>${detail}</small></div>`;
  return html`<div class="tiles">${[
    intact
      ? tile('History', 'Intact', counted(records, 'record'), 'good')
      : tile('History', 'Not intact', counted(problems.length, 'problem'), 'bad'),
    tile(
      'Coverage',
      clusters.length > 0 ? percent(coverage) : 'None',
      `gaps in ${count(gappy)} of ${counted(clusters.length, 'cluster')}`,
    ),
    tile(
      'Findings',
      count(causes.length),
      `${count(causes.filter(({ resolution }) => resolution === 'fixed').length)} fixed`,
    ),
    tile('Open at the end', count(open.length), `${count(critical)} critical`, critical > 0 ? 'bad' : ''),
    tile(
      'Silences',
      count(silences.length),
      `${count(silences.filter(({ removal }) => removal).length)} removed early`,
    ),
  ]}</div>`;
}

function verificationPart({ verification }: ComplianceReport): Content {
  const { intact, problems, records, chains, lapses, place, keyFingerprint } = verification;
  const unsealed = unsealedCount(verification);
  const verdict = intact
    ? html`<b class="good">Nothing sealed is altered, missing, reordered or forged.</b>`
    : html`<b class="bad">This history is not intact, so the figures below may be wrong.</b> They leave out the faulty records.`;
  const rows = problems
    .slice(0, MAX_PROBLEMS)
    .map((problem) => [
      problem.kind,
      problemSubject(problem),
      html`${problem.detail}<small><code>${problem.key}</code></small>`,
    ]);
  return [
    html`<p>${verdict} ${counted(records, 'record')} in ${counted(chains, 'chain')} were checked against ${digestsRead(verification)}. ${unsealed > 0 && `No digest covers the newest ${counted(unsealed, 'record')} yet.`} ${reachNote(verification)}</p>`,
    note(html`Read from <code>${place}</code> with the key <code>${keyFingerprint}</code>`),
    lapses.length > 0 &&
      html`<p><b>Sealed late:</b> there is no digest ${listed(lapses.map(({ from, to }) => `from ${minuteOf(from)} to ${minuteOf(to)}`))}. Records from such a period are proved unchanged only since its end.</p>`,
    rows.length > 0 && table([['Problem', 'time'], ['Of', 'name'], ['Detail']], rows),
    leftOut(problems.length, MAX_PROBLEMS, 'first', 'karpwatch history verify'),
  ];
}

function coverageRow(
  { cluster, watched, gaps, audits, coverage, departed, karpenterVersion }: ClusterSummary,
  period: Period,
): Content[] {
  const [late, blind] = [
    gaps.filter(({ reason }) => reason === 'no-audit'),
    gaps.filter(({ reason }) => reason === 'blind'),
  ];
  const lost = (spans: Period[]): string => (spans.length > 0 ? readableSpan(totalOf(spans)) : '–');
  return [
    clusterCell(cluster),
    strip(period, `${percent(coverage)} covered`, { audited: watched, blind, 'no-audit': late }),
    percent(coverage),
    count(audits.full + audits.partial + audits.blind),
    audits.partial > 0 ? count(audits.partial) : '–',
    lost(blind),
    lost(late),
    html`${karpenterVersion ?? '–'}${departed && html`<small>no longer audited</small>`}`,
  ];
}

function coverageTable(clusters: ClusterSummary[], period: Period): Markup {
  const figures = ['Covered', 'Audits', 'Partly read', 'Unreadable', 'No audit', 'Karpenter'];
  return table(
    [['Cluster', 'name'], axis(period), ...figures.map((name): Column => [name, 'figure'])],
    clusters.map((cluster) => coverageRow(cluster, period)),
  );
}

/** In a large fleet, the clusters with no gap go last, so that the findings are not pages away. */
const appendixOf = ({ clusters }: ComplianceReport): ClusterSummary[] =>
  clusters.length > SMALL_FLEET ? clusters.filter(({ coverage }) => coverage === 1) : [];

function coveragePart(compliance: ComplianceReport): Content {
  const { clusters, period, verification } = compliance;
  if (clusters.length === 0) return note('No cluster was audited in this period.');
  const later = appendixOf(compliance).length;
  const gaps = verification.gaps.toSorted((a, b) => lengthOf(b) - lengthOf(a));
  const gapRows = gaps
    .slice(0, MAX_GAPS)
    .map((gap) => [
      labelOf(namedCluster(gap.cluster)),
      GAP_WORDS[gap.reason],
      minuteOf(gap.from),
      minuteOf(gap.to),
      readableSpan(lengthOf(gap)),
    ]);
  return [
    note([
      swatch('audited', 'Audited'),
      swatch('blind', 'The cluster could not be read'),
      swatch('no-audit', 'No audit'),
      swatch('track', 'Not yet discovered, or no longer audited'),
    ]),
    later > 0 &&
      note(html`The <a href="#${anchorOf(APPENDIX)}">${counted(later, 'cluster')} with no gap</a> come last.`),
    later < clusters.length && coverageTable(clusters.slice(0, clusters.length - later), period),
    gaps.length > 0 && [
      html`<h3>Gaps, longest first</h3>`,
      table([['Cluster'], ['Gap', 'time'], ['From', 'time'], ['To', 'time'], ['Length', 'figure']], gapRows),
      leftOut(gaps.length, MAX_GAPS, 'longest', 'karpwatch history verify'),
    ],
  ];
}

function findingRow(finding: FindingSummary, period: Period): Content[] {
  const { cluster, title, rule, severity, firstSeen, resolvedAt, resolution, symptom, silencedBy } = finding;
  const span = { from: firstSeen, to: resolvedAt ?? period.to };
  const marks = [severity, rule, ...(symptom ? ['symptom'] : []), ...silencedBy.map((id) => `silenced by ${id}`)];
  return [
    clusterCell(cluster),
    html`${symptom ? html`<span class="note">${title}</span>` : title}<small>${marks.join(' · ')}</small>`,
    strip(period, severity, { [severity]: [span] }),
    minuteOf(firstSeen),
    html`${readableSpan(lengthOf(span))}${resolution ? html`<small>${resolution}</small>` : html`<small class="bad">open</small>`}`,
  ];
}

function findingsPart({ findings, period }: ComplianceReport): Content {
  if (findings.length === 0) return note('No finding fired in this period.');
  const weight = ({ resolvedAt, symptom, severity }: FindingSummary): number =>
    (symptom ? 0 : 8) + (resolvedAt ? 0 : 4) + severityRank(severity);
  const shown = new Set(findings.toSorted((a, b) => weight(b) - weight(a)).slice(0, MAX_FINDINGS));
  return [
    note([
      swatch('critical', 'Critical'),
      swatch('warning', 'Warning'),
      swatch('info', 'Info'),
      'A symptom is explained by another finding, and is not counted.',
    ]),
    table(
      [['Cluster', 'name'], ['Finding', 'name'], axis(period), ['First seen', 'time'], ['Lasted', 'figure']],
      findings.filter((finding) => shown.has(finding)).map((finding) => findingRow(finding, period)),
    ),
    leftOut(findings.length, MAX_FINDINGS, 'open or most severe', 'karpwatch history list'),
  ];
}

function fixTimesPart({ timeToResolve: { bySeverity, byRule } }: ComplianceReport): Content {
  if (byRule.length === 0) return note('No finding was fixed in this period.');
  const row = ({ name, fixed, medianSeconds, p90Seconds, longestSeconds }: FixTimes, kind: string): Content[] => [
    kind === 'severity' ? html`<b>All ${name}</b>` : name,
    count(fixed),
    ...[medianSeconds, p90Seconds, longestSeconds].map((span) => readableSpan(seconds(span))),
  ];
  return [
    note('From the first evidence to the audit that saw the fix. A finding that came back within minutes counts once.'),
    table(
      [
        ['Severity or rule'],
        ...['Fixed', 'Median', '90th percentile', 'Longest'].map((name): Column => [name, 'figure']),
      ],
      [...bySeverity.map((times) => row(times, 'severity')), ...byRule.map((times) => row(times, 'rule'))],
    ),
  ];
}

function silencesPart({ silences, findings }: ComplianceReport): Content {
  if (silences.length === 0) return note('No silence was active in this period.');
  const rows = silences.map(({ id, match, author, reason, createdAt, endsAt, removal }) => [
    html`${
      Object.entries(match)
        .map((pair) => pair.join(' '))
        .join(', ') || 'everything'
    }<small>${id}</small>`,
    html`${reason}<small>${author}</small>${removal && html`<small>Removed by ${removal.author}${removal.reason && html`: ${removal.reason}`}</small>`}`,
    minuteOf(createdAt),
    minuteOf(removal?.at ?? endsAt),
    count(findings.filter(({ silencedBy }) => silencedBy.includes(id)).length),
  ]);
  return table([['Covers', 'name'], ['Why, and who'], ['From', 'time'], ['To', 'time'], ['Findings', 'figure']], rows);
}

function versionsPart({ clusters }: ComplianceReport): Content {
  const present = clusters.filter(({ departed }) => !departed);
  const newestFirst = (a: string | null, b: string | null): number =>
    a && b && valid(a) && valid(b) ? compare(b, a) : Number(!valid(a)) - Number(!valid(b));
  const rows = unique(present.map(({ karpenterVersion }) => karpenterVersion))
    .sort(newestFirst)
    .map((version) => {
      const names = present
        .filter(({ karpenterVersion }) => karpenterVersion === version)
        .map(({ cluster }) => cluster.name);
      return [
        version ?? 'none, or unknown',
        count(names.length),
        bar(names.length / present.length),
        listed(names.sort(), 4),
      ];
    });
  const changes = clusters
    .flatMap(({ cluster, versionChanges }) => versionChanges.map((change) => ({ cluster, ...change })))
    .sort((a, b) => a.at.localeCompare(b.at))
    .map(({ cluster, at, from, to }) => [labelOf(cluster), minuteOf(at), from, to]);
  return [
    rows.length > 0
      ? table([['At the end', 'time'], ['Clusters', 'figure'], ['Share', 'chart'], ['Which']], rows)
      : note('No cluster was being audited at the end of this period.'),
    changes.length > 0 && [
      html`<h3>${counted(changes.length, 'change')}</h3>`,
      table([['Cluster'], ['Seen', 'time'], ['From', 'time'], ['To', 'time']], changes),
    ],
  ];
}

function partsOf(compliance: ComplianceReport): [title: string, content: Content][] {
  const appendix = appendixOf(compliance);
  return Object.entries({
    Verification: verificationPart(compliance),
    Coverage: coveragePart(compliance),
    Findings: findingsPart(compliance),
    'Time to resolve': fixTimesPart(compliance),
    Silences: silencesPart(compliance),
    'Karpenter versions': versionsPart(compliance),
    ...(appendix.length > 0 && { [APPENDIX]: coverageTable(appendix, compliance.period) }),
  });
}

/** `scope` says which clusters were asked for, if not all. */
export function pageOf(compliance: ComplianceReport, now: number, scope?: string): string {
  const period = `${minuteOf(compliance.period.from)} to ${minuteOf(compliance.period.to)} UTC`;
  const parts = partsOf(compliance);
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Karpenter audit history, ${period}</title><style>${STYLE}</style></head><body>
<header><h1>Karpenter audit history</h1>
${note(html`${period}${scope && html` · ${scope}`} · written by karpwatch ${VERSION} at ${minuteOf(iso(now))}`)}
${tiles(compliance)}
<nav>${parts.map(([title]) => html`<a href="#${anchorOf(title)}">${title}</a> `)}</nav></header>
<main>${parts.map(([title, content]) => html`<section id="${anchorOf(title)}"><h2>${title}</h2>${content}</section>\n`)}</main>
</body></html>
`.source;
}
