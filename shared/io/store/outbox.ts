import { idOf } from '../../base/hash.ts';
import type { Clock } from '../../base/time.ts';
import { type OutboxItem, type OutboxQueue, outboxItemSchema } from '../../core/decision/outbox-item.ts';
import { documents } from './documents.ts';
import type { RowChange, Table } from './table.ts';

export const outboxItems = documents('outbox', outboxItemSchema);

/** Hashed, so that no address can be the start of another. */
export const queueKey = ({ destination, address }: OutboxQueue): string => `${destination}#${idOf(address)}#`;

export const enqueue = (item: OutboxItem): RowChange => outboxItems.put(queueKey(item) + item.position, item);
export const deleteItem = (item: OutboxItem): RowChange => outboxItems.remove(queueKey(item) + item.position);

/** The items of one queue, or of all, oldest first. An unreadable item is skipped and stays in the table. */
export const pendingItems = async (table: Table, queue?: OutboxQueue): Promise<OutboxItem[]> =>
  (await outboxItems.list(table, queue && queueKey(queue))).found;

export const queuesOf = (all: readonly OutboxItem[]): OutboxQueue[] => [
  ...new Map(
    all.map(({ destination, address }) => [queueKey({ destination, address }), { destination, address }]),
  ).values(),
];

/** One time-limited pass over an outbox queue. */
export interface DeliveryRun {
  table: Table;
  clock: Clock;
  /** No message is started after this. The rest waits for the next wake-up. */
  deadline: number;
}
