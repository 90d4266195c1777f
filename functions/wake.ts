import type { Context } from 'aws-lambda';
import { backlogs } from '../shared/app/delivery/backlog.ts';
import { sqsQueues } from '../shared/app/fleet/queues.ts';
import { earliest, parseTime, seconds } from '../shared/base/time.ts';
import { dynamoTable } from '../shared/io/store/dynamodb.ts';
import { logger, stack } from './runtime/deployment.ts';
import { publishMetrics } from './runtime/metrics.ts';

const table = dynamoTable(stack.table);
const queues = sqsQueues(stack);

/** Runs every minute to queue what is still undelivered: retries, a storm's next summary, and delivery receipts. */
export async function handler(tick: { id?: string } | null, context: Context): Promise<void> {
  const { found: all, unreadable } = await backlogs(table);
  if (unreadable.length > 0) logger.warn('some outbox items cannot be read', { unreadable });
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
