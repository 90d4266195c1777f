import { idOf } from '../../base/hash.ts';
import type { Clock } from '../../base/time.ts';
import type { OutboxItem, OutboxQueue } from '../../core/decision/outbox-item.ts';
import { outboxItemSchema } from '../../core/decision/outbox-item.ts';
import { documents } from './documents.ts';
import type { Change, Table } from './table.ts';

export const outboxItems = documents('outbox', outboxItemSchema);

/** Hashed, so that no address can be the start of another. */
export const queueKey = ({ destination, address }: OutboxQueue): string => `${destination}#${idOf(address)}#`;

export const enqueue = (letter: OutboxItem): Change => outboxItems.put(queueKey(letter) + letter.position, letter);
export const deleteItem = (letter: OutboxItem): Change => outboxItems.remove(queueKey(letter) + letter.position);

/** Oldest first: the letters of one mailbox, or of all. One that cannot be read stays where it is. */
export const pendingItems = async (table: Table, mailbox?: OutboxQueue): Promise<OutboxItem[]> =>
  (await outboxItems.list(table, mailbox && queueKey(mailbox))).found;

export const queuesOf = (all: readonly OutboxItem[]): OutboxQueue[] => [
  ...new Map(
    all.map(({ destination, address }) => [queueKey({ destination, address }), { destination, address }]),
  ).values(),
];

export interface Round {
  table: Table;
  clock: Clock;
  /** No message is begun after this. What is left waits for the next wake-up. */
  deadline: number;
}
