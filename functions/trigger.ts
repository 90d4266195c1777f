import { readEvent } from '../shared/app/fleet/events.ts';
import { openFleet } from '../shared/app/fleet/fleet.ts';
import { config, logger, stack } from './runtime/deployment.ts';

const { scope, queues } = openFleet(stack, config);

export async function handler(event: unknown): Promise<void> {
  const reading = await readEvent(event, stack.home.partition, scope);
  if ('ignored' in reading) return logger.info('event ignored', { because: reading.ignored });

  const { clusters, ...cause } = reading;
  await queues.requestAudits(clusters.map(({ id }) => ({ clusterArn: id, ...cause, requestedAt: Date.now() })));
  logger.info('audit requested', { ...cause, clusters: clusters.map(({ id }) => id) });
}
