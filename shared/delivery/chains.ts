/** Takes a chain's entries from the outbox to the archive. */
import * as z from 'zod';
import { type Archive, type Head, headSchema, link } from '../history/record.ts';
import { documents } from '../store/documents.ts';
import { type Letter, mailboxesOf, owed, post, strike } from '../store/outbox.ts';
import { retryingConflicts, type Table } from '../store/table.ts';
import { systemClock } from '../time.ts';
import type { Round } from './drain.ts';

/** Keeps a transaction under DynamoDB's 4 MB. */
const LINKED_AT_ONCE = 10;

export const heads = documents('chain', headSchema.extend({ revision: z.int() }));

/**
 * Audits, deliveries and silences all add to a chain, so an entry gets its place only here. That place is stored
 * before the record is written: whoever resumes after a crash writes the same bytes, and the chain cannot fork.
 */
export async function archiveChain(chain: string, archive: Archive, round: Round): Promise<number> {
  let written = 0;
  for (let more = true; more && round.clock.now() < round.deadline; ) {
    const batch = await retryingConflicts(() => nextRecords(chain, round));
    for (const { letter, line } of batch.records) {
      await archive(line);
      await round.table.write([strike(letter)]);
    }
    written += batch.records.length;
    more = batch.more;
  }
  return written;
}

interface Batch {
  records: { letter: Letter; line: string; sequence: number }[];
  more: boolean;
}

async function nextRecords(chain: string, { table, clock }: Round): Promise<Batch> {
  // The head is read first, so that the write conflicts if anyone has linked one of these entries since.
  const stored = await heads.get(table, chain);
  const letters = await owed(table, { destination: 'history', address: chain });

  const unwritten = letters.flatMap((letter) =>
    letter.content.kind === 'record' ? { letter, ...letter.content } : [],
  );
  if (unwritten.length > 0) return { records: unwritten.sort((a, b) => a.sequence - b.sequence), more: true };

  let head: Head | undefined = stored;
  const records = letters.slice(0, LINKED_AT_ONCE).flatMap((letter) => {
    if (letter.content.kind !== 'entry') return [];
    const linked = link(chain, letter.content.entry, head, clock.now());
    head = linked.head;
    const content = { kind: 'record' as const, line: linked.line, sequence: head.sequence };
    return { letter: { ...letter, content }, ...content };
  });
  if (head && records.length > 0) {
    const revision = (stored?.revision ?? 0) + 1;
    await table.write([
      heads.put(chain, { ...head, revision }, revision),
      ...records.map(({ letter }) => post(letter)),
    ]);
  }
  return { records, more: letters.length > LINKED_AT_ONCE };
}

/** For the command line, which has no queue to come back on. */
export async function archiveAll(table: Table, archive: Archive): Promise<void> {
  for (const { destination, address } of mailboxesOf(await owed(table))) {
    if (destination === 'history')
      await archiveChain(address, archive, { table, clock: systemClock, deadline: Infinity });
  }
}
