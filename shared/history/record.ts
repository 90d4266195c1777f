import * as z from 'zod';
import { idOf, sha256 } from '../digest.ts';
import { type Report, reportSchema } from '../findings/report.ts';
import { slugOf } from '../snapshot/cluster.ts';
import type { Memory } from '../store/store.ts';
import { VERSION } from '../version.ts';

export const triggerSchema = z.object({
  type: z.enum(['schedule', 'eks-event', 'alarm', 'request', 'command-line']),
  detail: z.string().nullable().describe("The EKS call, the alarm's name, or the reason that was given"),
});

export const recordSchema = reportSchema.extend({
  type: z.literal('audit'),
  sequence: z.int().describe("Counts a cluster's records from 1, with no gaps"),
  previousHash: z.string().nullable().describe("The SHA-256 of the cluster's previous record, as stored"),
  karpwatch: z.object({ version: z.string() }),
  trigger: triggerSchema,
});

export type Trigger = z.infer<typeof triggerSchema>;
export type HistoryRecord = z.infer<typeof recordSchema>;

type Head = NonNullable<Memory['history']>;

/** What a reviewer would call a change. Times, counts and wording move with every audit, and are left out. */
function standingOf({ karpenter, log, findings, checks }: Report): string {
  const open = findings
    .filter(({ status }) => status !== 'resolved')
    .map(({ id, status, severity, confidence, causedBy, objectCount }) => [
      id,
      status,
      severity,
      confidence,
      causedBy,
      objectCount,
    ]);
  return idOf(
    JSON.stringify([
      karpenter.version,
      Boolean(log?.skipped),
      open.sort(),
      checks.map(({ rule, outcome }) => [rule, outcome]),
    ]),
  );
}

/** The record that an audit adds to its cluster's history, if anything has changed since the last. */
export function nextRecord(
  report: Report,
  trigger: Trigger,
  head: Head | undefined,
): { line: string; head: Head } | undefined {
  const standing = standingOf(report);
  if (standing === head?.standing && report.changes.length === 0) return undefined;
  const sequence = (head?.sequence ?? 0) + 1;
  const record: HistoryRecord = {
    ...report,
    type: 'audit',
    sequence,
    previousHash: head?.hash ?? null,
    karpwatch: { version: VERSION },
    trigger,
  };
  const line = `${JSON.stringify(record)}\n`;
  return { line, head: { sequence, hash: sha256(line), standing } };
}

/** Where a record lives, in the bucket or the local store alike. */
export function keyOf(line: string): string {
  const { at, cluster, sequence } = recordSchema
    .pick({ at: true, cluster: true, sequence: true })
    .parse(JSON.parse(line));
  // The hash keeps a record apart from an earlier one of the same number, should the state ever be lost.
  const name = `${String(sequence).padStart(10, '0')}-${sha256(line).slice(0, 12)}.json`;
  return `history/records/dt=${at.slice(0, 10)}/${slugOf(cluster.id)}/${name}`;
}

/** Writes a record once. Writing the same one again changes nothing. */
export type Archive = (line: string) => Promise<void>;
