import type { Context } from 'aws-lambda';
import { discover } from '../shared/fleet/discovery.ts';
import { sqsQueues } from '../shared/fleet/queues.ts';
import { sweep } from '../shared/fleet/sweep.ts';
import { dynamoStore } from '../shared/store/dynamodb.ts';
import { logger, scope, stack } from './deployment.ts';

const store = dynamoStore(stack.table);
const queues = sqsQueues(stack);

/** Runs on the schedule. Invoked by hand it has no tick, and each call is a sweep of its own. */
export async function handler(tick: { id?: string } | null, context: Context): Promise<void> {
  const discovery = await discover(scope);
  logger.info(
    'swept',
    await sweep({ tickId: tick?.id ?? context.awsRequestId, now: Date.now(), discovery, store, queues }),
  );
}
