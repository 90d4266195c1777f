/** What Slack shows of one finding. */
import type { KnownBlock, RichTextElement } from '@slack/types';
import { sh } from '../../../base/shell.ts';
import { clip, printable } from '../../../base/text.ts';
import { readableSpan, readableTime } from '../../../base/time.ts';
import type { Finding, Severity, Step } from '../../../core/findings/finding.ts';
import type { Notice } from '../../../core/findings/notice.ts';
import { labelOf } from '../../../core/model/cluster.ts';
import { BUILT_IN_RULES } from '../../../core/rules/rule-set.ts';
import { evidenceLabel, headline, outcomeOf } from '../wording.ts';
import {
  bold,
  bullets,
  code,
  fitting,
  footnote,
  header,
  LIMITS,
  line,
  link,
  message,
  type Paragraph,
  plain,
  preformatted,
  richText,
  type SlackMessage,
  space,
} from './blocks.ts';

const MAX_LISTED = 4;
const EVIDENCE_LENGTH = 300;

export const MARKS: Record<Severity | 'resolved', string> = {
  critical: '🔴',
  warning: '🟠',
  info: '🔵',
  resolved: '✅',
};

/** What a message needs to know of the deployment. */
export interface DeploymentInfo {
  /** The stack's region, for the commands in a message. */
  region: string;
  docsUrl?: string;
}

const markOf = ({ finding }: Notice): string => MARKS[finding.resolution ? 'resolved' : finding.severity];
const ageOf = ({ finding, at }: Notice): string =>
  readableSpan(Date.parse(finding.resolvedAt ?? at) - Date.parse(finding.firstSeen));

/** A finding in full: a new message, or the first of a thread as it now stands. */
export function findingMessage(notice: Notice, deployment: DeploymentInfo, mentions: string[] = []): SlackMessage {
  const { finding, cluster, karpenter } = notice;
  const heading = `${markOf(notice)} ${headline(notice)}: ${cluster.name}`;
  const facts = footnote([
    labelOf(cluster),
    ...(karpenter.version ? [`Karpenter ${karpenter.version}`] : []),
    finding.rule,
    `since ${readableTime(finding.firstSeen)}`,
  ]);
  const title = line(bold(finding.title));
  const cause = line(bold('Cause:'), space, plain(finding.cause));
  // A resolved finding's message drops the commands, so that nobody runs them late.
  const body = finding.resolution
    ? [richText(title, line(plain(`${outcomeOf(finding)} It lasted ${ageOf(notice)}.`)), cause)]
    : [richText(title, line(plain(finding.impact)), cause), ...advice(finding, deployment)];
  return message(`${heading}: ${finding.title}`, [header(heading), facts, ...body], mentions);
}

/** A change, in the thread of a message that has the details. */
export function replyMessage(notice: Notice, mentions: string[]): SlackMessage {
  const { type, finding, cluster } = notice;
  const lead = `${markOf(notice)} ${type === 'opened' ? 'Again ' : ''}${headline(notice)} on ${labelOf(cluster)}`;
  const update = finding.resolution
    ? `${outcomeOf(finding)} It lasted ${ageOf(notice)}.`
    : type === 'reminder'
      ? `${finding.title}. It has lasted ${ageOf(notice)}.`
      : `${finding.title}. ${finding.impact}`;
  return message(`${lead}: ${finding.title}`, [richText(line(bold(`${lead}:`), space, plain(update)))], mentions);
}

function advice(finding: Finding, deployment: DeploymentInfo): KnownBlock[] {
  const { id, rule, evidence, avoid, references } = finding;
  const { region } = deployment;
  const shown = ['log', 'cluster'].flatMap((source) => evidence.find((item) => item.source === source) ?? []);
  const logLink = evidence.find(({ link }) => link && link.length <= LIMITS.url)?.link;
  const links = [
    ...(logLink ? [link('Log lines', logLink)] : []),
    ...rulePage(rule, deployment),
    ...references.slice(0, 2).map((url) => link(url.replace(/^https:\/\/(?:github\.com\/)?/, ''), url)),
  ];
  return [
    richText(line(bold('Fix')), ...fixOf(finding, sh`karpwatch status --region ${region} --finding ${id} --details`)),
    ...listOf('Avoid', avoid.slice(0, MAX_LISTED)),
    ...listOf(
      'Evidence',
      shown.map((item) => clip(`${evidenceLabel(item)}: ${item.text}`, EVIDENCE_LENGTH)),
    ),
    richText(
      ...(links.length > 0
        ? [line(...links.flatMap((one) => [{ type: 'text' as const, text: ' · ' }, one]).slice(1))]
        : []),
      silenceHint(sh`--region ${region} --finding ${id}`),
    ),
  ];
}

/** Without published docs, it gives the `explain` command. A custom rule has no page. */
export function rulePage(rule: string, { docsUrl }: DeploymentInfo): RichTextElement[] {
  if (!BUILT_IN_RULES.some(({ id }) => id === rule)) return [];
  return [
    docsUrl
      ? link('About this rule', `${docsUrl.replace(/\/$/, '')}/rules/${rule}.md`)
      : code(`karpwatch explain ${rule}`),
  ];
}

export const silenceHint = (flags: string): Paragraph =>
  line(plain('To silence it:'), space, code(`karpwatch silence add ${flags} --for 4h --reason 'WHY'`));

const listOf = (title: string, items: string[]): KnownBlock[] =>
  items.length > 0 ? [richText(line(bold(title)), bullets(items.map((item) => line(plain(item)))))] : [];

/** Half a command could be dangerous, so a fix is cut only between steps. */
function fixOf({ remedy }: Finding, inFull: string): Paragraph[] {
  const sizeOf = ({ text, command = '', onlyIf = '' }: Step): number =>
    command.length > LIMITS.text || onlyIf.length > LIMITS.prose - 10
      ? Infinity
      : text.length + command.length + onlyIf.length + 100;
  const steps = fitting(remedy, sizeOf, LIMITS.body * 0.6);
  const rest =
    steps.length < remedy.length ? [line(bold('The rest is too long for Slack:')), preformatted(inFull)] : [];
  return [...steps.flatMap(stepOf), ...rest];
}

const stepOf = ({ text, command, risk, onlyIf }: Step, index: number): Paragraph[] => [
  line(
    plain(`${index + 1}. ${text}`),
    ...(risk === 'safe' ? [] : [space, bold(`[${risk}]`)]),
    ...(onlyIf ? [space, bold(`Only if ${onlyIf}.`)] : []),
  ),
  ...(command ? [preformatted(printable(command))] : []),
];
