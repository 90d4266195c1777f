/** What is owed and not yet sent, for the alarms, `karpwatch status` and `karpwatch replay`. */
import * as z from 'zod';
import { groupBy } from '../../base/collections.ts';
import { type Clock, iso } from '../../base/time.ts';
import { carriesNotice, type OutboxItem, outboxQueueSchema } from '../../core/decision/outbox-item.ts';
import type { Listing } from '../../io/store/documents.ts';
import { enqueue, outboxItems, pendingItems, queueKey, queuesOf } from '../../io/store/outbox.ts';
import { retryStates } from '../../io/store/retry-states.ts';
import type { Table } from '../../io/store/table.ts';
import { mark } from './drain.ts';

export const backlogSchema = outboxQueueSchema.extend({
  waiting: z.int(),
  parked: z.int().describe('Refused for good, or held behind a notice that was, until karpwatch replay'),
  waitingSince: z.iso.datetime().nullable(),
  error: z.string().nullable().describe('Why the last try failed'),
});

export type Backlog = z.infer<typeof backlogSchema>;

const byMailbox = (letters: OutboxItem[]): OutboxItem[][] => [...groupBy(letters, queueKey).values()];

/** The parked letters of one mailbox, and those that wait behind them. */
function stuckIn(letters: OutboxItem[]): OutboxItem[] {
  const keyOf = (letter: OutboxItem): string | undefined =>
    carriesNotice(letter) ? letter.content.notice.key : undefined;
  const blocked = new Set(letters.filter(({ parked }) => parked !== undefined).map(keyOf));
  return letters.filter((letter) => blocked.has(keyOf(letter)));
}

export async function backlogs(table: Table): Promise<Listing<Backlog>> {
  const outbox = await outboxItems.list(table);
  if (outbox.found.length === 0) return { found: [], unreadable: outbox.unreadable };
  const errors = new Map((await retryStates.list(table)).found.map((setback) => [queueKey(setback), setback.error]));
  const found = byMailbox(outbox.found).flatMap((letters) => {
    const stuck = new Set(stuckIn(letters));
    const waiting = letters.filter((letter) => !stuck.has(letter));
    return queuesOf(letters).map((mailbox) => ({
      ...mailbox,
      waiting: waiting.length,
      parked: stuck.size,
      waitingSince: waiting[0] ? iso(waiting[0].queuedAt) : null,
      error: errors.get(queueKey(mailbox)) ?? letters.findLast(({ parked }) => parked)?.parked ?? null,
    }));
  });
  return { found, unreadable: outbox.unreadable };
}

/** Puts every parked letter back in line, and returns how many notices that frees. */
export async function replayParked(table: Table): Promise<number> {
  const stuck = byMailbox(await pendingItems(table)).flatMap(stuckIn);
  for (const { parked, ...letter } of stuck) if (parked !== undefined) await table.write([enqueue(letter)]);
  return stuck.length;
}

/** Gives up on the parked letters and those behind them, so that no resolution goes out without its alert. */
export async function discardParked(table: Table, clock: Clock, author: string): Promise<number> {
  const stuck = byMailbox(await pendingItems(table)).map(stuckIn);
  for (const letters of stuck) {
    await mark(letters.toReversed(), { outcome: 'discarded', reason: `discarded by ${author}` }, { table, clock });
  }
  return stuck.flat().length;
}
