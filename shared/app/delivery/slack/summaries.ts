/** What Slack shows of one rule on many clusters. */

import { unique } from '../../../base/collections.ts';
import { sh } from '../../../base/shell.ts';
import { plural } from '../../../base/text.ts';
import { maxSeverity, type Severity } from '../../../core/findings/finding.ts';
import type { NoticeType } from '../../../core/findings/notice.ts';
import { BUILT_IN_RULES } from '../../../core/rules/rule-set.ts';
import { ADVERBS } from '../wording.ts';
import {
  bullets,
  code,
  fitting,
  header,
  LIMITS,
  line,
  message,
  plain,
  richText,
  type SlackMessage,
  space,
  struck,
} from './blocks.ts';
import { type DeploymentInfo, MARKS, rulePage, silenceHint } from './messages.ts';
import type { Member } from './thread-state.ts';

/** The room that a cluster takes in a list, with its markup. */
export const roomFor = (label: string): number => label.length + 70;
export const LIST_ROOM = LIMITS.body;

export interface Summary {
  rule: string;
  type: NoticeType;
  members: Member[];
}

/** A new message, a reply, or the first of a thread as it now stands, with the resolved clusters struck out. */
export function summaryMessage(
  { rule, type, members }: Summary,
  deployment: DeploymentInfo,
  mentions: string[] = [],
): SlackMessage {
  const open = members.filter(({ resolvedAt }) => resolvedAt === undefined);
  const clusters = unique([...open, ...members].map(({ cluster }) => cluster));
  const broken = new Set(open.map(({ cluster }) => cluster));
  const severity = open.reduce<Severity>((worst, member) => maxSeverity(worst, member.severity), 'info');

  const resolved = clusters.length - broken.size;
  const heading =
    open.length === 0
      ? `${MARKS.resolved} RESOLVED: ${rule} on ${plural(resolved, 'cluster')}`
      : `${MARKS[severity]} ${ADVERBS[type]}${severity.toUpperCase()}: ${rule} on ${plural(broken.size, 'cluster')}${resolved > 0 ? `, ${resolved} resolved` : ''}`;

  const shown = fitting(clusters, roomFor, LIST_ROOM);
  const list = shown.map((cluster) =>
    line(broken.has(cluster) || open.length === 0 ? plain(cluster) : struck(cluster)),
  );
  const more = clusters.length > shown.length ? [line(plain(`and ${clusters.length - shown.length} more`))] : [];
  const about = BUILT_IN_RULES.find(({ id }) => id === rule)?.summary;
  const flags = sh`--region ${deployment.region} --rule ${rule}`;
  const advice = richText(
    line(plain('The cause and the fix for each:'), space, code(`karpwatch status ${flags} --details`)),
    ...rulePage(rule, deployment).map((page) => line(page)),
    silenceHint(flags),
  );
  return message(
    heading,
    [
      header(heading),
      richText(...(about ? [line(plain(about))] : []), bullets([...list, ...more])),
      ...(open.length > 0 ? [advice] : []),
    ],
    mentions,
  );
}
