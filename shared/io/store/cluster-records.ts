import type { Memory } from '../../core/decision/cluster-record.ts';
import { memorySchema } from '../../core/decision/cluster-record.ts';
import type { Letter } from '../../core/decision/outbox-item.ts';
import type { Silence } from '../../core/findings/silence.ts';
import { documents } from './documents.ts';
import { post } from './outbox.ts';
import { SILENCE_LIST, silenceLists } from './silences.ts';
import type { Table } from './table.ts';

export const memories = documents('cluster', memorySchema);

export interface Recollection {
  before: Memory | undefined;
  silences: Silence[];
}

/** What an audit needs from the table, in one call. */
export async function recall(table: Table, clusterId: string): Promise<Recollection> {
  const [memory, list] = await table.get([memories.key(clusterId), silenceLists.key(SILENCE_LIST)]);
  return { before: memory && memories.parse(memory), silences: list ? silenceLists.parse(list).silences : [] };
}

/** Stores the memory and the letters together or not at all. Throws Conflict if another audit got there first. */
export const commit = (table: Table, memory: Memory, letters: Letter[]): Promise<void> =>
  table.write([memories.put(memory.cluster.id, memory, memory.revision), ...letters.map(post)]);
