/** One wake-up of one mailbox. */
import { messageOf } from '../../base/errors.ts';
import { redact } from '../../base/redact.ts';
import { clip } from '../../base/text.ts';
import { minutes, seconds } from '../../base/time.ts';
import { carriesNotice, type OutboxItem, type OutboxQueue } from '../../core/decision/outbox-item.ts';
import { parseClusterArn } from '../../core/model/cluster.ts';
import { pendingItems, queueKey, type Round } from '../../io/store/outbox.ts';
import { type RetryState, retryStates } from '../../io/store/retry-states.ts';
import type { Archive } from '../history/storage/record.ts';
import { archiveChain } from '../history/write/chains.ts';
import { type Dispatcher, type Drained, drain, mark } from './drain.ts';
import { RateLimited, Refused } from './failures.ts';
import { type SlackChannel, slackDispatcher } from './slack/dispatch.ts';
import type { Topics } from './sns.ts';

const FIRST_PAUSE = seconds(30);
const MAX_PAUSE = minutes(10);

export interface Destinations {
  topics: Topics;
  /** By address. */
  slack: Map<string, SlackChannel>;
  archive: Archive;
}

/**
 * A failure of the destination is stored, and not thrown: a failed queue message would hold up its mailbox for a
 * visibility timeout, whatever Slack's Retry-After said. The letters stay, and an alarm watches their age.
 */
export async function deliver(
  mailbox: OutboxQueue,
  destinations: Destinations,
  round: Round,
): Promise<Drained | { waiting: RetryState } | { failed: RetryState }> {
  const { table, clock } = round;
  const last = await retryStates.getIfReadable(table, queueKey(mailbox));
  if (last && last.notBefore > clock.now()) return { waiting: last };
  try {
    const drained = await send(mailbox, destinations, round);
    if (last) await table.write([retryStates.remove(queueKey(mailbox))]);
    return drained;
  } catch (error) {
    const failures = (last?.failures ?? 0) + 1;
    const pause =
      error instanceof RateLimited ? error.retryAfter : Math.min(FIRST_PAUSE * 2 ** (failures - 1), MAX_PAUSE);
    const failed = { ...mailbox, error: clip(redact(messageOf(error)), 500), failures, notBefore: clock.now() + pause };
    await table.write([retryStates.put(queueKey(mailbox), failed)]);
    return { failed };
  }
}

async function send(mailbox: OutboxQueue, { topics, slack, archive }: Destinations, round: Round): Promise<Drained> {
  const { destination, address } = mailbox;
  if (destination === 'history') return { sent: await archiveChain(address, archive, round), parked: [] };
  if (destination !== 'slack') return drain(mailbox, topicDispatcher(topics), round);

  const channel = slack.get(address);
  if (channel) return drain(mailbox, slackDispatcher(mailbox, channel, round), round);
  // Whichever channel took its place hears of all that is open.
  const reason = 'the settings no longer name this channel';
  await mark(await pendingItems(round.table, mailbox), { outcome: 'discarded', reason }, round);
  return { sent: 0, parked: [] };
}

function topicDispatcher(topics: Topics): Dispatcher {
  async function publish(letter: OutboxItem): Promise<void> {
    const cluster = parseClusterArn(letter.address);
    if (!cluster) throw new Refused(`${letter.address} is not an EKS cluster, so it has no topic`);
    if (letter.destination === 'cluster-topic') await topics.reconcile(cluster);
    if (!carriesNotice(letter)) return;
    const { notice } = letter.content;
    await (letter.destination === 'cluster-topic'
      ? topics.publishToCluster(cluster, notice)
      : topics.publishToFleet(notice));
  }
  return async ([letter]) => letter && { letters: [letter], send: () => publish(letter).then(() => []) };
}
