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

export interface Post {
  /** All of one type. */
  letters: [NoticeItem, ...NoticeItem[]];
  /** Absent for a new message. */
  thread?: Thread;
  /** Whether a reply shows in the channel as well. */
  loud: boolean;
  /** The board's paces once it is sent. */
  paces: ThreadState['paces'];
}

interface Moment {
  now: number;
  /** How long it takes to hear from every cluster. */
  sweepInterval: number;
}

const noticeIn = ({ content }: NoticeItem): Notice => content.notice;
const clusterOf = (letter: NoticeItem): string => noticeIn(letter).cluster.id;

/** Nobody follows the thread of a fault that they think is over, or is mild. */
const wakesChannel = ({ type, finding }: Notice): boolean =>
  type === 'opened' || (type === 'escalated' && finding.severity === 'critical');

export function nextPost(ready: NoticeItem[], board: ThreadState, moment: Moment): Post | undefined {
  const { now, sweepInterval } = moment;
  const threadFor = threadFinder(board.threads);
  const threadOf = (letter: NoticeItem): Thread | undefined => threadFor(noticeIn(letter));

  for (const type of unique(ready.map((letter) => noticeIn(letter).type))) {
    const waiting = ready.filter((letter) => noticeIn(letter).type === type);
    const stored = board.paces[type];
    const pace =
      stored && now - stored.lastAt < QUIET_AFTER ? stored : { messages: 0, clusters: [], lastAt: 0, dueUpTo: 0 };
    const storm = pace.messages >= BURST && unique([...pace.clusters, ...waiting.map(clusterOf)]).length > BURST;

    const postOf = (letters: Post['letters'], dueUpTo = pace.dueUpTo): Post => {
      const clusters = unique([...pace.clusters, ...letters.map(clusterOf)]).slice(0, BURST + 1);
      const after: Pace = { messages: pace.messages + 1, clusters, lastAt: now, dueUpTo };
      const loud = letters.map(noticeIn).some(wakesChannel);
      return { letters, thread: threadOf(letters[0]), loud, paces: { ...board.paces, [type]: after } };
    };

    // A finding's own thread is out of the channel's way, so what goes there never waits.
    const own = waiting.find((letter) => threadOf(letter)?.members.length === 1);
    if (own) {
      const post = postOf([own]);
      return post.loud && !storm ? post : { ...post, loud: false, paces: board.paces };
    }

    const [oldest] = waiting;
    if (!oldest) continue;
    const gathering = noticeIn(oldest).rule === clusterNotOnboarded.id;
    if (!storm && !gathering) return postOf([oldest]);

    const dueAt = gathering ? oldest.queuedAt + sweepInterval : pace.lastAt + SUMMARY_EVERY;
    const dueUpTo = now >= dueAt ? now : pace.dueUpTo;
    if (oldest.queuedAt > dueUpTo) continue;
    const together = waiting.filter((letter) => letter.queuedAt <= dueUpTo && threadOf(letter) === threadOf(oldest));
    const room = gathering ? Infinity : LIST_ROOM;
    const listed = fitting(together, (letter) => roomFor(labelOf(noticeIn(letter).cluster)), room);
    return postOf([oldest, ...listed.slice(1)], dueUpTo);
  }
  return undefined;
}
