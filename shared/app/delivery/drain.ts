/** Sends a mailbox's notices. A letter is marked only after it is sent, so a crash can repeat one but never lose one. */

import { chunked, unique } from '../../base/collections.ts';
import { messageOf } from '../../base/errors.ts';
import { redact } from '../../base/redact.ts';
import { iso, seconds } from '../../base/time.ts';
import { carriesNotice, historyItem, type OutboxItem, type OutboxQueue } from '../../core/decision/outbox-item.ts';
import { type EntryOf, FLEET_CHAIN } from '../../core/history/entry.ts';
import { deleteItem, enqueue, pendingItems, type Round } from '../../io/store/outbox.ts';
import { type Change, MAX_CHANGES } from '../../io/store/table.ts';
import { RateLimited, Refused } from './failures.ts';

const MARK_TRIES = 5;

/** One message, which may cover many letters. */
export interface Dispatch {
  letters: OutboxItem[];
  /** Returns what must be stored along with the mark. */
  send(): Promise<Change[]>;
}

/** Chooses what to send next, given the oldest letter about each finding. It may hold all of them back. */
export type Dispatcher = (ready: OutboxItem[]) => Promise<Dispatch | undefined>;

export interface Drained {
  sent: number;
  /** The reason for each message that was refused for good. */
  parked: string[];
}

export async function drain(mailbox: OutboxQueue, next: Dispatcher, round: Round): Promise<Drained> {
  const { table, clock, deadline } = round;
  const drained: Drained = { sent: 0, parked: [] };
  let waiting = await withoutStaleReminders(await pendingItems(table, mailbox), round);

  while (clock.now() < deadline) {
    const dispatch = await next(readyIn(waiting));
    if (!dispatch) break;
    const letters = new Set(dispatch.letters);
    const result = await dispatch.send().catch((error: unknown) => {
      const shortWait = error instanceof RateLimited && clock.now() + error.retryAfter < deadline;
      if (shortWait || error instanceof Refused) return error;
      throw error;
    });

    if (result instanceof RateLimited) {
      await clock.sleep(result.retryAfter);
    } else if (result instanceof Refused) {
      const reason = redact(messageOf(result));
      await mark(dispatch.letters, { outcome: 'parked', reason }, round);
      waiting = waiting.map((letter) => (letters.has(letter) ? { ...letter, parked: reason } : letter));
      drained.parked.push(reason);
    } else {
      await mark(dispatch.letters, { outcome: 'sent', reason: null, alongside: result }, round);
      waiting = waiting.filter((letter) => !letters.has(letter));
      drained.sent += letters.size;
    }
  }
  return drained;
}

const subjectOf = (letter: OutboxItem): string =>
  carriesNotice(letter) ? letter.content.notice.key : letter.content.kind;

/** A parked letter holds back the later ones about its finding, which keeps them in order, and no others. */
function readyIn(waiting: OutboxItem[]): OutboxItem[] {
  const oldest = new Map<string, OutboxItem>();
  for (const letter of waiting) if (!oldest.has(subjectOf(letter))) oldest.set(subjectOf(letter), letter);
  return [...oldest.values()].filter(({ parked }) => parked === undefined);
}

/** A reminder says nothing that the next notice about its finding does not. */
async function withoutStaleReminders(letters: OutboxItem[], round: Round): Promise<OutboxItem[]> {
  const newest = new Set(new Map(letters.map((letter) => [subjectOf(letter), letter])).values());
  const isStale = (letter: OutboxItem): boolean =>
    carriesNotice(letter) && letter.content.notice.type === 'reminder' && !letter.parked && !newest.has(letter);
  await mark(letters.filter(isStale), { outcome: 'superseded', reason: null }, round);
  return letters.filter((letter) => !isStale(letter));
}

type DeliveryResult = Pick<EntryOf<'delivery'>, 'outcome' | 'reason'> & { alongside?: Change[] };

/** Parks or removes letters of one mailbox, in the same write that tells the history. */
export async function mark(
  letters: OutboxItem[],
  { alongside = [], ...fate }: DeliveryResult,
  { table, clock }: Pick<Round, 'table' | 'clock'>,
): Promise<void> {
  for (const some of chunked(letters, MAX_CHANGES - alongside.length - 1)) {
    const changes = [
      ...alongside,
      ...some.map((letter) =>
        fate.outcome === 'parked' ? enqueue({ ...letter, parked: fate.reason ?? '' }) : deleteItem(letter),
      ),
      ...receiptFor(some, fate, clock.now()),
    ];
    // Giving up here would send the message again.
    for (let tries = 1; ; tries++) {
      try {
        await table.write(changes);
        break;
      } catch (error) {
        if (tries === MARK_TRIES) throw error;
        await clock.sleep(seconds(tries) / 4);
      }
    }
  }
}

function receiptFor(letters: OutboxItem[], fate: DeliveryResult, now: number): Change[] {
  const [first] = letters;
  const notices = letters
    .filter(carriesNotice)
    .map(({ content }) => content.notice)
    .map(({ id, key, type, rule, cluster }) => ({ id, key, type, rule, cluster }));
  if (!first || first.destination === 'history' || notices.length === 0) return [];
  const [only, another] = unique(notices.map(({ cluster }) => cluster.id));
  const { destination, address } = first;
  const entry = { type: 'delivery' as const, at: iso(now), destination, address, ...fate, notices };
  return [enqueue(historyItem(only && !another ? only : FLEET_CHAIN, entry))];
}
