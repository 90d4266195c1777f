import { deliver } from '../shared/app/delivery/deliver.ts';
import { destinationsOf } from '../shared/app/delivery/destinations.ts';
import { checkDestinations } from '../shared/app/doctor/check-destinations.ts';
import { seconds, systemClock } from '../shared/base/time.ts';
import { outboxQueueSchema } from '../shared/core/decision/outbox-item.ts';
import { dynamoTable } from '../shared/io/store/dynamodb.ts';
import { config, logger, stack } from './runtime/deployment.ts';
import { answeringDoctor } from './runtime/doctor.ts';
import { queueHandler } from './runtime/queue-handler.ts';

/** Leaves time for an edit and a reply that both run to their time-outs, and then for the mark. */
const RESERVE = seconds(30);

const table = dynamoTable(stack.table);
const destinations = destinationsOf(stack, config);

const handleQueue = queueHandler(outboxQueueSchema, async (queue, endsAt) => {
  const result = await deliver(queue, destinations, { table, clock: systemClock, deadline: endsAt - RESERVE });
  if ('failed' in result) logger.warn('delivery postponed', result.failed);
  else if ('waiting' in result) logger.debug('not due yet', result.waiting);
  else if (result.parked.length > 0) logger.warn('notices parked for karpwatch replay', { ...queue, ...result });
  else logger.info('delivered', { ...queue, items: result.sent });
});

export const handler = answeringDoctor((request) => checkDestinations(request, stack, destinations), handleQueue);
