import { stringify } from 'csv-stringify/sync';
import type { ComplianceReport } from '../../shared/app/history/report/compliance-report.ts';
import { EVENT_FIELDS, type HistoryEvent } from '../../shared/app/history/report/events.ts';
import {
  chainLabel,
  count,
  counted,
  digestsRead,
  GAP_WORDS,
  numberedAs,
  percent,
  problemSubject,
  reachNote,
  unsealedCount,
} from '../../shared/app/history/report/wording.ts';
import { lengthOf } from '../../shared/app/history/verify/timeline.ts';
import type { Verification } from '../../shared/app/history/verify/verification.ts';
import { clip, oneLine } from '../../shared/base/text.ts';
import { readableSpan, readableTime } from '../../shared/base/time.ts';
import { columns } from './columns.ts';
import { paragraphs } from './layout.ts';

const section = (heading: string[], rows: string[][]): string[] => (rows.length > 0 ? columns([heading, ...rows]) : []);

function verdict(verification: Verification): string {
  const { intact, problems, gaps, lapses, sealedAt } = verification;
  const unsealed = unsealedCount(verification);
  return [
    intact && sealedAt
      ? `Intact, and sealed at ${readableTime(sealedAt)}.`
      : `NOT INTACT: ${counted(problems.length, 'problem')}.`,
    unsealed > 0 && `${counted(unsealed, 'record')} not sealed yet.`,
    lapses.length > 0 && `${counted(lapses.length, 'lapse')} in sealing.`,
    gaps.length > 0 ? `${counted(gaps.length, 'gap')} in coverage.` : 'No gaps in coverage.',
  ]
    .filter(Boolean)
    .join(' ');
}

export function verificationText(verification: Verification): string {
  const { place, keyFingerprint, since, records, chains, problems, unsealed, lapses, gaps } = verification;
  const period = since ? `, since ${readableTime(since)}` : '';
  const note = reachNote(verification);
  return paragraphs([
    [
      oneLine(`${place}${period}: ${counted(records, 'record')} in ${counted(chains, 'chain')}`),
      digestsRead(verification),
      `Key ${keyFingerprint}`,
    ],
    section(
      ['GAP IN COVERAGE', 'WHY', 'FROM', 'TO', 'LENGTH'],
      gaps.map((gap) => [
        chainLabel(gap.cluster),
        GAP_WORDS[gap.reason],
        readableTime(gap.from),
        readableTime(gap.to),
        readableSpan(lengthOf(gap)),
      ]),
    ),
    section(
      ['NO DIGEST FROM', 'TO', 'LENGTH'],
      lapses.map((lapse) => [readableTime(lapse.from), readableTime(lapse.to), readableSpan(lengthOf(lapse))]),
    ),
    section(
      ['IN NO DIGEST YET', 'WHICH', 'RECORDED FROM'],
      unsealed.map(({ chain, sequences, recordedFrom }) => [
        chainLabel(chain),
        numberedAs('record', sequences),
        readableTime(recordedFrom),
      ]),
    ),
    problems.flatMap((problem) => [
      problem.kind.toUpperCase().padEnd(11) + oneLine(`${problemSubject(problem)}: ${problem.detail}`),
      ...(problem.key ? [' '.repeat(11) + oneLine(problem.key)] : []),
    ]),
    [verdict(verification), ...(note ? [note] : [])],
  ]);
}

export function complianceReportText(
  { period, clusters, coverage, findings, verification }: ComplianceReport,
  path: string,
): string {
  const causes = findings.filter(({ symptom }) => !symptom);
  const open = causes.filter(({ resolvedAt }) => !resolvedAt).length;
  return paragraphs([
    [
      `Wrote ${oneLine(path)}, for ${readableTime(period.from)} to ${readableTime(period.to)}.`,
      `${counted(clusters.length, 'cluster')}, ${percent(coverage)} covered. ${counted(causes.length, 'finding')}, ${count(open)} open at the end.`,
      verdict(verification),
    ],
  ]);
}

/** How to print a list that arrives in batches. */
interface Layout {
  start: string;
  rows(events: HistoryEvent[]): string;
  between: string;
  end: string;
  none: string;
}

const textRow = ({ at, type, event, cluster, account, region, severity, rule, summary }: HistoryEvent): string[] => [
  readableTime(at),
  cluster && account && region
    ? `${cluster} (${account}, ${region})`
    : [cluster, account, region].filter(Boolean).join(' '),
  `${type} ${event}`,
  clip(oneLine(`${severity || rule ? `${[severity, rule].filter(Boolean).join(' ')}: ` : ''}${summary}`), 300),
];

/** A spreadsheet runs a cell that starts with = + - or @, even after white space, which oneLine removes. */
const csv = (rows: (string | null)[][]): string =>
  stringify(
    rows.map((row) => row.map((cell) => cell && oneLine(cell))),
    { escape_formulas: true, quoted_string: true },
  );

const CSV_HEADING = `${EVENT_FIELDS.join(',')}\n`;
const JSON_START = '{\n  "schemaVersion": 1,\n  "events": [';

export const EVENT_LAYOUTS = {
  text: {
    start: '',
    rows: (events) => `${section(['TIME', 'CLUSTER', 'EVENT', 'WHAT'], events.map(textRow)).join('\n')}\n`,
    between: '\n',
    end: '',
    none: 'Nothing in the history matches.\n',
  },
  json: {
    start: JSON_START,
    rows: (events) => events.map((event) => `\n    ${JSON.stringify(event)}`).join(','),
    between: ',',
    end: '\n  ]\n}\n',
    none: `${JSON_START}]\n}\n`,
  },
  csv: {
    start: CSV_HEADING,
    rows: (events) => csv(events.map((event) => EVENT_FIELDS.map((field) => event[field]))),
    between: '',
    end: '',
    none: CSV_HEADING,
  },
} satisfies Record<string, Layout>;
