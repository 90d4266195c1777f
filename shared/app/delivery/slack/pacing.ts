/** Decides the next message about one rule in one channel, so that a storm makes a few messages and not hundreds. */

import { unique } from '../../../base/collections.ts';
import { minutes } from '../../../base/time.ts';
import type { NoticeItem } from '../../../core/decision/outbox-item.ts';
import type { Notice } from '../../../core/findings/notice.ts';
import { labelOf } from '../../../core/model/cluster.ts';
import { clusterNotOnboarded } from '../../../core/rules/self-monitoring/cluster-not-onboarded.ts';
import { fitting } from './blocks.ts';
import { LIST_ROOM, roomFor } from './summaries.ts';
import { type Pace, type Thread, type ThreadState, threadFinder } from './thread-state.ts';

/** A rule gets this many messages in full. If it then has more clusters than this, it is a storm. */
const BURST = 3;
const SUMMARY_EVERY = minutes(3);
const QUIET_AFTER = minutes(15);

export interface PlannedMessage {
  /** All of one type. */
  items: [NoticeItem, ...NoticeItem[]];
  /** Absent for a new message. */
  thread?: Thread;
  /** Whether a reply shows in the channel as well. */
  broadcast: boolean;
  /** The pacing state after it is sent. */
  paces: ThreadState['paces'];
}

interface PacingOptions {
  now: number;
  /** How long it takes to audit every cluster. */
  sweepInterval: number;
}

const noticeIn = ({ content }: NoticeItem): Notice => content.notice;
const clusterOf = (item: NoticeItem): string => noticeIn(item).cluster.id;

/** Nobody watches the thread of a resolved or minor finding, so these replies also go to the channel. */
const broadcasts = ({ type, finding }: Notice): boolean =>
  type === 'opened' || (type === 'escalated' && finding.severity === 'critical');

export function nextMessage(
  ready: NoticeItem[],
  state: ThreadState,
  options: PacingOptions,
): PlannedMessage | undefined {
  const { now, sweepInterval } = options;
  const threadFor = threadFinder(state.threads);
  const threadOf = (item: NoticeItem): Thread | undefined => threadFor(noticeIn(item));

  for (const type of unique(ready.map((item) => noticeIn(item).type))) {
    const waiting = ready.filter((item) => noticeIn(item).type === type);
    const stored = state.paces[type];
    const pace =
      stored && now - stored.lastAt < QUIET_AFTER ? stored : { messages: 0, clusters: [], lastAt: 0, dueUpTo: 0 };
    const storm = pace.messages >= BURST && unique([...pace.clusters, ...waiting.map(clusterOf)]).length > BURST;

    const plan = (items: PlannedMessage['items'], dueUpTo = pace.dueUpTo): PlannedMessage => {
      const clusters = unique([...pace.clusters, ...items.map(clusterOf)]).slice(0, BURST + 1);
      const after: Pace = { messages: pace.messages + 1, clusters, lastAt: now, dueUpTo };
      const broadcast = items.map(noticeIn).some(broadcasts);
      return { items, thread: threadOf(items[0]), broadcast, paces: { ...state.paces, [type]: after } };
    };

    // A reply in a finding's own thread does not clutter the channel, so it is never delayed.
    const own = waiting.find((item) => threadOf(item)?.members.length === 1);
    if (own) {
      const planned = plan([own]);
      return planned.broadcast && !storm ? planned : { ...planned, broadcast: false, paces: state.paces };
    }

    const [oldest] = waiting;
    if (!oldest) continue;
    const gathering = noticeIn(oldest).rule === clusterNotOnboarded.id;
    if (!storm && !gathering) return plan([oldest]);

    const dueAt = gathering ? oldest.queuedAt + sweepInterval : pace.lastAt + SUMMARY_EVERY;
    const dueUpTo = now >= dueAt ? now : pace.dueUpTo;
    if (oldest.queuedAt > dueUpTo) continue;
    const together = waiting.filter((item) => item.queuedAt <= dueUpTo && threadOf(item) === threadOf(oldest));
    const room = gathering ? Infinity : LIST_ROOM;
    const listed = fitting(together, (item) => roomFor(labelOf(noticeIn(item).cluster)), room);
    return plan([oldest, ...listed.slice(1)], dueUpTo);
  }
  return undefined;
}
