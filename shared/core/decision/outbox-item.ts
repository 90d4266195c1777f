import * as z from 'zod';
import { idOf } from '../../base/hash.ts';
import type { Finding } from '../findings/finding.ts';
import { noticeSchema } from '../findings/notice.ts';
import { entrySchema, type HistoryEntry } from '../history/entry.ts';

export const outboxQueueSchema = z.object({
  destination: z.enum(['cluster-topic', 'fleet-topic', 'slack', 'history']),
  /** A Slack channel, a chain of the history, or for a topic the cluster's id. */
  address: z.string(),
});

const contentSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('notice'), notice: noticeSchema, mentions: z.array(z.string()) }),
  z.object({ kind: z.literal('check-topic') }),
  z.object({ kind: z.literal('entry'), entry: entrySchema }),
  /** An entry that is linked into its chain. Its bytes no longer change. */
  z.object({ kind: z.literal('record'), line: z.string(), sequence: z.int() }),
]);

export const outboxItemSchema = outboxQueueSchema.extend({
  /** Sorts in the order of sending. */
  position: z.string(),
  queuedAt: z.number(),
  content: contentSchema,
  /** Why the destination rejected it permanently. It waits for `karpwatch replay`. */
  parked: z.string().optional(),
});

export type OutboxQueue = z.infer<typeof outboxQueueSchema>;
export type Destination = OutboxQueue['destination'];
export type OutboxItem = z.infer<typeof outboxItemSchema>;
export type OutboxContent = OutboxItem['content'];
export type NoticeItem = OutboxItem & { content: { kind: 'notice' } };

export const carriesNotice = (item: OutboxItem): item is NoticeItem => item.content.kind === 'notice';

/** Orders by time, then by each counter. `origin` separates the items of different writers. */
export const positionOf = (at: number, origin: string, ...counters: number[]): string =>
  [...[at, ...counters].map((number) => String(number).padStart(13, '0')), idOf(origin)].join('.');

export function historyItem(chain: string, entry: HistoryEntry): OutboxItem {
  const queuedAt = Date.parse(entry.at);
  const position = positionOf(queuedAt, JSON.stringify(entry));
  return { destination: 'history', address: chain, position, queuedAt, content: { kind: 'entry', entry } };
}

export interface Receiver extends OutboxQueue {
  /** Whom to mention, or undefined if the finding is not routed here. */
  route(finding: Finding, tags: Record<string, string>): string[] | undefined;
}
