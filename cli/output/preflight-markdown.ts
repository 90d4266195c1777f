/** A preflight as a comment on a pull request: the verdict and the blockers in view, and all else folded away. */

import { oneLine, printable } from '../../shared/base/text.ts';
import type { Step } from '../../shared/core/findings/finding.ts';
import type { Concern, Preflight } from '../../shared/core/preflight/report.ts';
import { named } from '../../shared/core/preflight/target.ts';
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

/** Text from a cluster must not become markup, a link or a mention. A backslash alone does not stop the last two. */
const plain = (text: string): string =>
  oneLine(text)
    .replace(/[\\`*_[\]<>|~&#$]/g, '\\$&')
    .replace(/@|:(?=\/\/)|(?<=www)\./gi, '$&&#8203;');

function fenced(command: string): string[] {
  const fence = '`'.repeat(Math.max(2, ...(command.match(/`+/g) ?? []).map(({ length }) => length)) + 1);
  return [`${fence}sh`, printable(command), fence];
}

const bullets = (items: string[]): string => items.map((item) => `- ${item}`).join('\n');

const folded = (summary: string, blocks: string[]): string[] =>
  blocks.some(Boolean) ? [`<details><summary>${summary}</summary>`, ...blocks, '</details>'] : [];

export function preflightMarkdown(result: Preflight): string {
  const stages = stagesOf(result);
  const list = (title: string, items: string[]): string[] =>
    items.length > 0 ? [`### ${title}`, bullets(items.map(plain))] : [];
  const blocks = [
    '## karpwatch preflight',
    `**${plain(result.summary)}**`,
    plain(heading(result)),
    table(stages),
    ...stages.flatMap(stageBlocks),
    ...list(
      'Already wrong',
      result.firing.map(({ rule, title }) => `${title} (${rule})`),
    ),
    ...list('Could not check', [...gapsOf(result), ...limitsOf(result)]),
    ...folded('To take step 1', [numbered(nextSteps(result))]),
  ];
  return `${blocks.filter(Boolean).join('\n\n')}\n`;
}

function table(stages: PreflightStage[]): string {
  const rows = stages.flatMap((stage, index) =>
    stage.step ? `| ${index + 1} | ${named(stage.step)} | ${standingOf(stage)} | ${plain(stage.step.reason)} |` : [],
  );
  return rows.length > 0 ? ['| Step | Reaches | Result | Why |', '| --- | --- | --- | --- |', ...rows].join('\n') : '';
}

function stageBlocks({ title, step, blockers, warnings }: PreflightStage): string[] {
  const iam = (step ? iamGroups(step) : []).map(
    ({ actions, condition }) => `IAM adds ${actions.map((action) => `\`${action}\``).join(', ')}${condition}.`,
  );
  const blocks = [
    ...blockers.flatMap((concern) => [`#### Blocker: ${plain(concern.title)}`, ...concernBlocks(concern)]),
    // Only HTML is read in a summary, so the title, which can contain a name, goes inside.
    ...warnings.flatMap((concern) => [
      `**Warning:** ${plain(concern.title)}`,
      ...folded('Details', concernBlocks(concern)),
    ]),
    bullets([...iam, ...(step?.notes ?? []).map(plain)]),
  ];
  return blocks.some(Boolean) ? [`### ${title}`, ...blocks] : [];
}

function concernBlocks(concern: Concern): string[] {
  const { rule, cause, impact = '', objectCount, remedy, avoid, references } = concern;
  return [
    plain(`${cause} ${impact}`),
    objectCount > 0 ? `Objects: ${plain(objectsOf(concern))}` : '',
    numbered(remedy),
    avoid.map(plain).join(' '),
    [`Check \`${rule}\``, ...references.map((url) => `<${url}>`)].join(' · '),
  ];
}

const numbered = (steps: Step[]): string =>
  steps
    .map(({ text, command, risk, onlyIf }, index) => {
      const marker = `${index + 1}. `;
      const words = `${risk === 'safe' ? '' : `**[${risk}]** `}${plain(text)}${onlyIf ? ` Only if ${plain(onlyIf)}.` : ''}`;
      return [marker + words, ...(command ? fenced(command) : []).map((line) => ' '.repeat(marker.length) + line)].join(
        '\n',
      );
    })
    .join('\n');
