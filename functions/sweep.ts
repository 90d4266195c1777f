import type { Context } from 'aws-lambda';
import { census } from '../shared/fleet/census.ts';
import { discover } from '../shared/fleet/discovery.ts';
import { sqsQueues } from '../shared/fleet/queues.ts';
import { sweep } from '../shared/fleet/sweep.ts';
import { dynamoTable } from '../shared/store/dynamodb.ts';
import { scope, stack } from './deployment.ts';
import { publishMetrics } from './metrics.ts';

const table = dynamoTable(stack.table);
const queues = sqsQueues(stack);

/** Runs on the schedule. Invoked by hand it has no tick, and each call is a sweep of its own. */
export async function handler(tick: { id?: string } | null, context: Context): Promise<void> {
  const [discovery, now] = [await discover(scope), Date.now()];
  const known = await sweep({ tickId: tick?.id ?? context.awsRequestId, now, discovery, table, queues });
  publishMetrics(census(known, now));
}
