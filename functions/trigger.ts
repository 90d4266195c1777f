import { readEvent } from '../shared/fleet/events.ts';
import { sqsQueues } from '../shared/fleet/queues.ts';
import { logger, scope, stack } from './deployment.ts';

const queues = sqsQueues(stack);

export async function handler(event: unknown): Promise<void> {
  const reading = readEvent(event, scope);
  if ('ignored' in reading) return logger.info('event ignored', { because: reading.ignored });

  const { eventId, trigger, clusters } = reading;
  await queues.requestAudits(clusters.map(({ id }) => ({ clusterArn: id, trigger, eventId, requestedAt: Date.now() })));
  logger.info('audit requested', { eventId, trigger, clusters: clusters.map(({ id }) => id) });
}
