import { messageOf } from '../errors.ts';
import { isWatched, type Memory, memories } from '../store/memory.ts';
import type { Table } from '../store/table.ts';
import { unique } from '../text.ts';
import type { Discovery } from './discovery.ts';
import type { Queues } from './queues.ts';

export interface Sweep {
  tickId: string;
  now: number;
  discovery: Discovery;
  table: Table;
  queues: Queues;
}

/** Queues an audit of every cluster, and returns those that are known. It does all that it can before it throws. */
export async function sweep({ tickId, now, discovery, table, queues }: Sweep): Promise<Memory[]> {
  const failures = [...discovery.failures];
  async function attempt<T>(work: Promise<T>): Promise<T | undefined> {
    return work.catch((error) => void failures.push(messageOf(error)));
  }

  // Absence from a listing proves nothing. Only its own audit can find that a cluster is gone, and close its findings.
  const known = (await attempt(memories.list(table))) ?? [];
  const arns = unique([...discovery.clusterArns, ...known.filter(isWatched).map(({ cluster }) => cluster.id)]);
  const trigger = { type: 'schedule' as const, detail: null };
  await attempt(
    queues.requestAudits(arns.map((clusterArn) => ({ clusterArn, trigger, eventId: tickId, requestedAt: now }))),
  );

  if (failures.length > 0) throw new Error(`the sweep is incomplete: ${failures.join('; ')}`);
  return known;
}
