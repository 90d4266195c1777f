import * as z from 'zod';
import { idOf } from '../../base/hash.ts';
import type { Finding } from '../findings/finding.ts';
import { noticeSchema } from '../findings/notice.ts';
import { type Entry, entrySchema } from '../history/entry.ts';

export const mailboxSchema = z.object({
  destination: z.enum(['cluster-topic', 'fleet-topic', 'slack', 'history']),
  /** A Slack channel, a chain of the history, or for a topic the cluster's id. */
  address: z.string(),
});

const contentSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('notice'), notice: noticeSchema, mentions: z.array(z.string()) }),
  z.object({ kind: z.literal('check-topic') }),
  z.object({ kind: z.literal('entry'), entry: entrySchema }),
  /** An entry that has its place in the chain, and is final to the byte. */
  z.object({ kind: z.literal('record'), line: z.string(), sequence: z.int() }),
]);

export const letterSchema = mailboxSchema.extend({
  /** Sorts in the order of sending. */
  position: z.string(),
  queuedAt: z.number(),
  content: contentSchema,
  /** Why the destination refused it for good. It waits for `karpwatch replay`. */
  parked: z.string().optional(),
});

export type Mailbox = z.infer<typeof mailboxSchema>;
export type Destination = Mailbox['destination'];
export type Letter = z.infer<typeof letterSchema>;
export type Content = Letter['content'];
export type NoticeLetter = Letter & { content: { kind: 'notice' } };

export const carriesNotice = (letter: Letter): letter is NoticeLetter => letter.content.kind === 'notice';

/** Orders by time, then by each counter. `origin` keeps apart the letters of different writers. */
export const positionOf = (at: number, origin: string, ...counters: number[]): string =>
  [...[at, ...counters].map((number) => String(number).padStart(13, '0')), idOf(origin)].join('.');

export function historyLetter(chain: string, entry: Entry): Letter {
  const queuedAt = Date.parse(entry.at);
  const position = positionOf(queuedAt, JSON.stringify(entry));
  return { destination: 'history', address: chain, position, queuedAt, content: { kind: 'entry', entry } };
}

export interface Audience extends Mailbox {
  /** Whom to mention, or undefined if the finding is not routed here. */
  route(finding: Finding, tags: Record<string, string>): string[] | undefined;
}
