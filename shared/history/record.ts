import * as z from 'zod';
import { sha256 } from '../digest.ts';
import { slugOf } from '../snapshot/cluster.ts';
import { VERSION } from '../version.ts';
import { type Entry, entrySchema } from './entry.ts';

const linkSchema = z.object({
  schemaVersion: z.literal(1),
  chain: z.string(),
  sequence: z.int().describe("Counts a chain's records from 1, with no gaps"),
  previousHash: z.string().nullable().describe("The SHA-256 of the chain's previous record, as stored"),
  karpwatch: z.object({ version: z.string() }),
});

export const recordSchema = linkSchema.and(entrySchema);

/** The newest record of a chain. */
export const headSchema = z.object({ sequence: z.int(), hash: z.string() });

export type HistoryRecord = z.infer<typeof recordSchema>;
export type Head = z.infer<typeof headSchema>;

/** Gives an entry the next place in a chain. `now` is when that happens. */
export function link(chain: string, entry: Entry, head: Head | undefined, _now: number): { line: string; head: Head } {
  const sequence = (head?.sequence ?? 0) + 1;
  const record: HistoryRecord = {
    schemaVersion: 1,
    chain,
    sequence,
    previousHash: head?.hash ?? null,
    karpwatch: { version: VERSION },
    ...entry,
  };
  const line = `${JSON.stringify(record)}\n`;
  return { line, head: { sequence, hash: sha256(line) } };
}

/** Where a record lives, in the bucket or the local store alike. */
export function keyOf(line: string): string {
  const { at, chain, sequence } = linkSchema.extend({ at: z.string() }).parse(JSON.parse(line));
  // The hash keeps a record apart from an earlier one of the same number, should the state ever be lost.
  const name = `${String(sequence).padStart(10, '0')}-${sha256(line).slice(0, 12)}.json`;
  return `history/records/dt=${at.slice(0, 10)}/${slugOf(chain)}/${name}`;
}

/** Writes a record once. Writing the same one again changes nothing. */
export type Archive = (line: string) => Promise<void>;
