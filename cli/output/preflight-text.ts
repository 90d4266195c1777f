import { adviceLines, hang, wrap } from '../../shared/app/delivery/plain-text.ts';
import { oneLine } from '../../shared/base/text.ts';
import type { Concern, Preflight } from '../../shared/core/preflight/report.ts';
import { named } from '../../shared/core/preflight/target.ts';
import { paint, paragraphs, titledList } from './layout.ts';
import {
  gapsOf,
  heading,
  iamGroups,
  limitsOf,
  nextSteps,
  objectsOf,
  type PreflightStage,
  stagesOf,
  standingOf,
} from './preflight-wording.ts';
import { type Terminal, widthOf } from './terminal.ts';

type Layout = Pick<Terminal, 'columns' | 'colour'>;

const LABEL_WIDTH = 10;

export function preflightText(result: Preflight, layout: Layout): string {
  const width = widthOf(layout);
  const stages = stagesOf(result);
  const list = (title: string, items: string[]): string[] => titledList(title, items, width);
  const next = adviceLines({ remedy: nextSteps(result) }, width + LABEL_WIDTH - 2).map(
    (line) => `  ${line.slice(LABEL_WIDTH)}`,
  );
  return paragraphs([
    wrap(heading(result), width),
    overview(stages),
    ...stages.flatMap((stage) => stageParagraphs(stage, layout)),
    list(
      'Already wrong (see karpwatch audit)',
      result.firing.map(({ rule, title }) => `${title} (${rule})`),
    ),
    list('Could not check', [...gapsOf(result), ...limitsOf(result)]),
    next.length > 0 ? ['To take step 1', ...next] : [],
    wrap(result.summary, width),
  ]);
}

function overview(stages: PreflightStage[]): string[] {
  const rows = stages.flatMap((stage, index) =>
    stage.step ? `  ${index + 1}. ${named(stage.step).padEnd(18)} ${standingOf(stage)}` : [],
  );
  return rows.length > 1 ? ['Path', ...rows] : [];
}

function stageParagraphs({ title, step, blockers, warnings }: PreflightStage, layout: Layout): string[][] {
  const width = widthOf(layout) - 2;
  const iam = step ? iamGroups(step).map(({ actions, condition }) => `${actions.join(', ')}${condition}`) : [];
  const facts = [
    ...(step ? wrap(step.reason, width) : []),
    ...section('IAM adds', iam, width),
    ...section('Notes', step?.notes ?? [], width),
  ];
  return [
    [paint(['bold'], title, layout), ...indented(facts)],
    ...blockers.map((concern) => indented(concernLines(paint(['bold', 'red'], 'BLOCKER', layout), concern, width))),
    ...warnings.map((concern) =>
      indented(concernLines(paint(['bold', 'yellow'], 'WARNING', layout), brief(concern), width)),
    ),
  ];
}

const brief = (concern: Concern): Concern => ({ ...concern, foreseen: [], references: [] });

const concernLines = (label: string, concern: Concern, width: number): string[] => [
  `${label}  ${oneLine(concern.title)} (${concern.rule})`,
  ...indented([
    ...section('Objects', concern.objectCount > 0 ? [objectsOf(concern)] : [], width - 2),
    ...section('Foreseen', concern.foreseen, width - 2),
    ...adviceLines(concern, width - 2),
  ]),
];

const section = (label: string, items: string[], width: number): string[] =>
  hang(
    label.padEnd(LABEL_WIDTH),
    items.flatMap((item) => hang(items.length > 1 ? '- ' : '', wrap(item, width - LABEL_WIDTH - 2))),
  );

const indented = (lines: string[]): string[] => lines.map((line) => `  ${line}`);
