import { type ClusterRecord, clusterRecordSchema } from '../../core/decision/cluster-record.ts';
import type { OutboxItem } from '../../core/decision/outbox-item.ts';
import type { Silence } from '../../core/findings/silence.ts';
import { documents } from './documents.ts';
import { enqueue } from './outbox.ts';
import { SILENCE_LIST, silenceLists } from './silences.ts';
import type { Table } from './table.ts';

export const clusterRecords = documents('cluster', clusterRecordSchema);

export interface StoredState {
  before: ClusterRecord | undefined;
  silences: Silence[];
}

/** What an audit needs from the table, in one call. */
export async function loadState(table: Table, clusterId: string): Promise<StoredState> {
  const [record, list] = await table.get([clusterRecords.key(clusterId), silenceLists.key(SILENCE_LIST)]);
  return { before: record && clusterRecords.parse(record), silences: list ? silenceLists.parse(list).silences : [] };
}

/** Stores the record and the outbox items atomically. Throws Conflict if another audit got there first. */
export const commit = (table: Table, record: ClusterRecord, items: OutboxItem[]): Promise<void> =>
  table.write([clusterRecords.put(record.cluster.id, record, record.revision), ...items.map(enqueue)]);
