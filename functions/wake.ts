import type { Context } from 'aws-lambda';
import { backlogs } from '../shared/delivery/backlog.ts';
import { sqsQueues } from '../shared/fleet/queues.ts';
import { dynamoTable } from '../shared/store/dynamodb.ts';
import { earliest, parseTime, seconds } from '../shared/time.ts';
import { logger, stack } from './deployment.ts';
import { publishMetrics } from './metrics.ts';

const table = dynamoTable(stack.table);
const queues = sqsQueues(stack);

/** Runs each minute, for all that a delivery left behind: retries, a storm's next summary, its own receipts. */
export async function handler(tick: { id?: string } | null, context: Context): Promise<void> {
  const { found: all, unreadable } = await backlogs(table);
  if (unreadable.length > 0) logger.warn('some letters cannot be read', { unreadable });
  const now = Date.now();
  const oldest = earliest(all.map(({ waitingSince }) => parseTime(waitingSince))) ?? now;
  await queues.wake(
    all.filter(({ waiting }) => waiting > 0),
    tick?.id ?? context.awsRequestId,
  );
  publishMetrics({
    OldestUndeliveredSeconds: Math.max(0, Math.round((now - oldest) / seconds(1))),
    ParkedNotices: all.reduce((sum, { parked }) => sum + parked, unreadable.length),
  });
}
