/** A notice as Block Kit. Outside text goes only where Slack parses nothing: plain text and rich text elements. */
import type { KnownBlock, RichTextBlock, RichTextElement, RichTextSection } from '@slack/types';
import type { Finding, Severity, Step } from '../findings/finding.ts';
import type { Notice } from '../findings/notice.ts';
import { labelOf } from '../snapshot/cluster.ts';
import { clip, oneLine } from '../text.ts';
import { readableTime } from '../time.ts';
import { evidenceLabel, headline, RESOLUTIONS } from './wording.ts';

const LIMITS = { header: 150, text: 3000, fallback: 600, url: 3000 };
const MOST_EVIDENCE = 2;
const MOST_STEPS = 20;
const MARKS: Record<Severity | 'resolved', string> = { critical: '🔴', warning: '🟠', info: '🔵', resolved: '✅' };

export interface SlackMessage {
  text: string;
  blocks: KnownBlock[];
  unfurl_links: false;
  unfurl_media: false;
}

export function slackMessage(notice: Notice): SlackMessage {
  const { finding, cluster, karpenter } = notice;
  const heading = `${MARKS[finding.resolution ? 'resolved' : finding.severity]} ${headline(notice)}: ${cluster.name}`;
  const facts = [
    labelOf(cluster),
    ...(karpenter.version ? [`Karpenter ${karpenter.version}`] : []),
    finding.rule,
    `since ${readableTime(finding.firstSeen)}`,
  ];
  const body = finding.resolution
    ? [richText(line(bold(finding.title)), line(plain(RESOLUTIONS[finding.resolution])))]
    : details(finding);
  return {
    // The notification text is the one part that Slack parses for mentions and links.
    text: escapeMarkup(clip(oneLine(`${heading}: ${finding.title}`), LIMITS.fallback)),
    blocks: [
      { type: 'header', text: { type: 'plain_text', text: clip(oneLine(heading), LIMITS.header) } },
      ...body,
      {
        type: 'context',
        elements: [{ type: 'plain_text', text: clip(oneLine(facts.join(' · ')), LIMITS.text), emoji: false }],
      },
    ],
    unfurl_links: false,
    unfurl_media: false,
  };
}

function details(finding: Finding): KnownBlock[] {
  const { title, cause, impact, evidence, remedy, avoid, references } = finding;
  const shown = ['log', 'cluster'].flatMap((source) =>
    evidence.filter((item) => item.source === source).slice(0, MOST_EVIDENCE),
  );
  const logLink = evidence.find(({ link }) => link && link.length <= LIMITS.url)?.link;
  const links = [
    ...(logLink ? [link('Log lines', logLink)] : []),
    ...references.map((url) => link(url.replace(/^https:\/\//, ''), url)),
  ];
  return [
    richText(line(bold(title)), line(plain(impact)), line(bold('Cause:'), space, plain(cause))),
    richText(line(bold('Fix')), ...remedy.slice(0, MOST_STEPS).flatMap(stepElements)),
    ...bulleted(
      'Avoid',
      avoid.map((text) => line(plain(text))),
    ),
    ...bulleted('Evidence', [
      ...shown.map((item) => line(plain(`${evidenceLabel(item)}: ${item.text}`))),
      ...links.map((one) => line(one)),
    ]),
  ];
}

function stepElements({ text, command, risk, onlyIf }: Step, index: number): RichTextBlock['elements'] {
  const words = line(
    plain(`${index + 1}. ${text}`),
    ...(risk === 'safe' ? [] : [space, bold(`[${risk}]`)]),
    ...(onlyIf ? [space, bold(`Only if ${onlyIf}.`)] : []),
  );
  if (!command) return [words];
  // Half a command could do something else than the whole.
  const whole =
    command.length <= LIMITS.text ? command : '# Too long for Slack: take it from the SNS message or karpwatch audit.';
  return [words, { type: 'rich_text_preformatted', elements: [{ type: 'text', text: whole }] }];
}

const escapeMarkup = (text: string): string =>
  text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

const space: RichTextElement = { type: 'text', text: ' ' };
const plain = (text: string): RichTextElement => ({ type: 'text', text: clip(oneLine(text), LIMITS.text) || ' ' });
const bold = (text: string): RichTextElement => ({ ...plain(text), style: { bold: true } });
const link = (text: string, url: string): RichTextElement => ({ type: 'link', text, url });
const line = (...elements: RichTextElement[]): RichTextSection => ({ type: 'rich_text_section', elements });
const richText = (...elements: RichTextBlock['elements']): RichTextBlock => ({ type: 'rich_text', elements });

const bulleted = (title: string, elements: RichTextSection[]): RichTextBlock[] =>
  elements.length > 0 ? [richText(line(bold(title)), { type: 'rich_text_list', style: 'bullet', elements })] : [];
