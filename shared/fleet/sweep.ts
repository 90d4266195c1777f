import { messageOf } from '../errors.ts';
import type { FleetStore } from '../store/dynamodb.ts';
import { unique } from '../text.ts';
import type { Discovery } from './discovery.ts';
import type { Queues } from './queues.ts';

export interface Sweep {
  tickId: string;
  now: number;
  discovery: Discovery;
  store: FleetStore;
  queues: Queues;
}

/** Queues an audit of every cluster and wakes every mailbox that is owed. It does all that it can before it throws. */
export async function sweep({
  tickId,
  now,
  discovery,
  store,
  queues,
}: Sweep): Promise<{ clusters: number; mailboxes: number }> {
  const failures = [...discovery.failures];
  async function attempt<T>(work: Promise<T>): Promise<T | undefined> {
    return work.catch((error) => void failures.push(messageOf(error)));
  }

  // Absence from a listing proves nothing. Only its own audit can find that a cluster is gone, and close its findings.
  const arns = unique([...discovery.clusterArns, ...((await attempt(store.clustersWithOpenFindings())) ?? [])]);
  const trigger = { type: 'schedule' as const, detail: null };
  await attempt(
    queues.requestAudits(arns.map((clusterArn) => ({ clusterArn, trigger, eventId: tickId, requestedAt: now }))),
  );

  const mailboxes = (await attempt(store.mailboxesOwed())) ?? [];
  await attempt(queues.wake(mailboxes, tickId));

  if (failures.length > 0) throw new Error(`the sweep is incomplete: ${failures.join('; ')}`);
  return { clusters: arns.length, mailboxes: mailboxes.length };
}
