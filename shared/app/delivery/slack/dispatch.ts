/** Turns a channel's letters into messages, edits and replies. */

import { unique } from '../../../base/collections.ts';
import { carriesNotice, type OutboxQueue } from '../../../core/decision/outbox-item.ts';
import type { Round } from '../../../io/store/outbox.ts';
import { queueKey } from '../../../io/store/outbox.ts';
import type { Dispatcher } from '../drain.ts';
import type { Slack } from './client.ts';
import { findingMessage, replyMessage, type Signposts } from './messages.ts';
import { nextPost, type Post } from './pacing.ts';
import { summaryMessage } from './summaries.ts';
import { memberOf, stillWanted, type Thread, type ThreadState, threadStates, withNews } from './thread-state.ts';

export interface SlackChannel extends Signposts {
  connect(): Promise<Slack>;
  sweepInterval: number;
}

export function slackDispatcher(mailbox: OutboxQueue, channel: SlackChannel, { table, clock }: Round): Dispatcher {
  const loaded = new Map<string, ThreadState>();

  return async (ready) => {
    const letters = ready.filter(carriesNotice);
    for (const rule of unique(letters.map(({ content }) => content.notice.rule))) {
      const name = queueKey(mailbox) + rule;
      const board = loaded.get(name) ?? (await threadStates.getIfReadable(table, name)) ?? { threads: [], paces: {} };
      loaded.set(name, board);

      const slack = await channel.connect();
      const post = nextPost(
        letters.filter(({ content }) => content.notice.rule === rule),
        slack.threads ? board : { ...board, threads: [] },
        { now: clock.now(), sweepInterval: channel.sweepInterval },
      );
      if (!post) continue;
      return {
        letters: post.letters,
        async send() {
          const { updated, opened } = await show(post, slack, channel);
          const threads = [
            ...board.threads.map((one) => (one === post.thread && updated) || one),
            ...(opened ? [opened] : []),
          ];
          const after = { threads: stillWanted(threads, clock.now()), paces: post.paces };
          loaded.set(name, after);
          return [threadStates.put(name, after)];
        },
      };
    }
    return undefined;
  };
}

/** Where the thread's first message is gone or locked, the news makes a message of its own. */
async function show(
  { letters, thread, loud }: Post,
  slack: Slack,
  signposts: Signposts,
): Promise<{ updated?: Thread; opened?: Thread }> {
  const notices = letters.map(({ content }) => content.notice);
  const mentions = unique(letters.flatMap(({ content }) => content.mentions));
  const { notice } = letters[0].content;
  const { rule, type } = notice;
  const members = notices.map(memberOf);
  const list = letters.length > 1 ? summaryMessage({ rule, type, members }, signposts, mentions) : undefined;

  const updated = thread && withNews(thread, notices);
  if (updated && slack.threads) {
    const root =
      updated.members.length === 1
        ? findingMessage({ ...notice, type: 'opened' }, signposts)
        : summaryMessage({ rule, type: 'opened', members: updated.members }, signposts);
    // The edit comes first because it is safe to repeat.
    if (await slack.threads.edit(updated.root, root)) {
      await slack.threads.reply(updated.root, list ?? replyMessage(notice, mentions), loud);
      return { updated };
    }
  }

  const root = await slack.post(list ?? findingMessage(notice, signposts, mentions));
  return { updated, opened: root && type !== 'resolved' ? { root, members } : undefined };
}
