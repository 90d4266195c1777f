/** Turns a channel's outbox items into messages, edits and replies. */

import { unique } from '../../../base/collections.ts';
import { carriesNotice, type OutboxQueue } from '../../../core/decision/outbox-item.ts';
import type { DeliveryRun } from '../../../io/store/outbox.ts';
import { queueKey } from '../../../io/store/outbox.ts';
import type { Dispatcher } from '../drain.ts';
import type { Slack } from './client.ts';
import { type DeploymentInfo, findingMessage, replyMessage } from './messages.ts';
import { nextMessage, type PlannedMessage } from './pacing.ts';
import { summaryMessage } from './summaries.ts';
import { activeThreads, memberOf, type Thread, type ThreadState, threadStates, withNotices } from './thread-state.ts';

export interface SlackChannel extends DeploymentInfo {
  connect(): Promise<Slack>;
  sweepInterval: number;
}

export function slackDispatcher(queue: OutboxQueue, channel: SlackChannel, { table, clock }: DeliveryRun): Dispatcher {
  const loaded = new Map<string, ThreadState>();

  return async (ready) => {
    const items = ready.filter(carriesNotice);
    for (const rule of unique(items.map(({ content }) => content.notice.rule))) {
      const name = queueKey(queue) + rule;
      const state = loaded.get(name) ?? (await threadStates.getIfReadable(table, name)) ?? { threads: [], paces: {} };
      loaded.set(name, state);

      const slack = await channel.connect();
      const planned = nextMessage(
        items.filter(({ content }) => content.notice.rule === rule),
        slack.threads ? state : { ...state, threads: [] },
        { now: clock.now(), sweepInterval: channel.sweepInterval },
      );
      if (!planned) continue;
      return {
        items: planned.items,
        async send() {
          const { updated, opened } = await show(planned, slack, channel);
          const threads = [
            ...state.threads.map((one) => (one === planned.thread && updated) || one),
            ...(opened ? [opened] : []),
          ];
          const after = { threads: activeThreads(threads, clock.now()), paces: planned.paces };
          loaded.set(name, after);
          return [threadStates.put(name, after)];
        },
      };
    }
    return undefined;
  };
}

/** If the thread's first message is deleted or locked, the update is posted as a new message. */
async function show(
  { items, thread, broadcast }: PlannedMessage,
  slack: Slack,
  deployment: DeploymentInfo,
): Promise<{ updated?: Thread; opened?: Thread }> {
  const notices = items.map(({ content }) => content.notice);
  const mentions = unique(items.flatMap(({ content }) => content.mentions));
  const { notice } = items[0].content;
  const { rule, type } = notice;
  const members = notices.map(memberOf);
  const list = items.length > 1 ? summaryMessage({ rule, type, members }, deployment, mentions) : undefined;

  const updated = thread && withNotices(thread, notices);
  if (updated && slack.threads) {
    const root =
      updated.members.length === 1
        ? findingMessage({ ...notice, type: 'opened' }, deployment)
        : summaryMessage({ rule, type: 'opened', members: updated.members }, deployment);
    // The edit comes first because it is safe to repeat.
    if (await slack.threads.edit(updated.root, root)) {
      await slack.threads.reply(updated.root, list ?? replyMessage(notice, mentions), broadcast);
      return { updated };
    }
  }

  const root = await slack.post(list ?? findingMessage(notice, deployment, mentions));
  return { updated, opened: root && type !== 'resolved' ? { root, members } : undefined };
}
