/** The Slack messages of one example cluster, made by the real pipeline and set down as text. */
import type { KnownBlock, RichTextBlock, RichTextElement } from '@slack/types';
import { dumpSource, withLogFiles } from '../../shared/app/audit/local-sources.ts';
import { audit } from '../../shared/app/audit/pipeline.ts';
import { wrap } from '../../shared/app/delivery/plain-text.ts';
import { receiversFor } from '../../shared/app/delivery/receivers.ts';
import type { SlackMessage } from '../../shared/app/delivery/slack/blocks.ts';
import { findingMessage, replyMessage } from '../../shared/app/delivery/slack/messages.ts';
import { summaryMessage } from '../../shared/app/delivery/slack/summaries.ts';
import { memberOf } from '../../shared/app/delivery/slack/thread-state.ts';
import { iso, minutes } from '../../shared/base/time.ts';
import { carriesNotice } from '../../shared/core/decision/outbox-item.ts';
import type { Notice } from '../../shared/core/findings/notice.ts';
import { eksCluster } from '../../shared/core/model/cluster.ts';
import { ruleSetFor } from '../../shared/core/rules/rule-set.ts';

const DEPLOYMENT = { region: 'eu-west-1', docsUrl: 'https://git.example/karpwatch/docs' };
const WIDTH = 110;

async function exampleNotice(): Promise<Notice> {
  const cluster = eksCluster({ partition: 'aws', account: '111122223333', region: 'eu-west-1', name: 'payments' });
  const files = (name: string) => ({ paths: [`examples/fleet/payments/${name}`], warn() {} });
  const { items } = await audit({
    source: withLogFiles(dumpSource(cluster, files('cluster.yaml')), files('karpenter.log')),
    ruleSet: ruleSetFor(),
    trigger: { type: 'schedule', detail: null },
    receivers: receiversFor(cluster, undefined),
  });
  const notice = items.find(carriesNotice)?.content.notice;
  if (!notice) throw new Error('the example cluster has no finding');
  return notice;
}

function textOf(element: RichTextElement): string {
  if (element.type === 'link') return `[${element.text}]`;
  if (element.type !== 'text') return '';
  const mark = element.style?.bold ? '*' : element.style?.code ? '`' : element.style?.strike ? '~' : '';
  return mark + element.text + mark;
}

function paragraphLines(paragraph: RichTextBlock['elements'][number]): string[] {
  if (paragraph.type === 'rich_text_list')
    return paragraph.elements.flatMap((item) =>
      paragraphLines(item).map((line, index) => (index ? '  ' : '• ') + line),
    );
  const text = paragraph.elements.map(textOf).join('');
  return paragraph.type === 'rich_text_preformatted' ? [`    ${text}`] : wrap(text, WIDTH);
}

function blockLines(block: KnownBlock): string[] {
  if (block.type === 'rich_text') return block.elements.flatMap(paragraphLines);
  if (block.type === 'context') return block.elements.flatMap((element) => ('text' in element ? element.text : []));
  return block.type === 'header' ? [block.text.text] : [];
}

const shown = ({ blocks }: SlackMessage): string =>
  `\`\`\`text\n${blocks.map((block) => blockLines(block).join('\n')).join('\n\n')}\n\`\`\``;

export async function slackExample(): Promise<string> {
  const opened = await exampleNotice();
  const at = iso(Date.parse(opened.at) + minutes(25));
  const finding = { ...opened.finding, status: 'resolved' as const, resolvedAt: at, resolution: 'fixed' as const };
  const resolved: Notice = { ...opened, type: 'resolved', at, finding };
  const members = [
    ...['checkout', 'search'].map((name) => memberOf({ ...opened, cluster: { ...opened.cluster, name } })),
    memberOf(resolved),
  ];
  return [
    '# Slack messages',
    'As the code makes them, for the example cluster `payments`. `*Bold*`, `~struck~` and `[links]` are marked so, and commands are indented.',
    '## A finding',
    shown(findingMessage(opened, DEPLOYMENT)),
    '## Its resolution',
    'The message is edited to this:',
    shown(findingMessage(resolved, DEPLOYMENT)),
    'And its thread gets this:',
    shown(replyMessage(resolved, [])),
    '## A storm',
    `${shown(summaryMessage({ ...opened, members }, DEPLOYMENT))}\n`,
  ].join('\n\n');
}
