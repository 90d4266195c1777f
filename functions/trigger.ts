import { readEvent } from '../shared/app/fleet/events.ts';
import { openFleet } from '../shared/app/fleet/fleet.ts';
import { config, logger, stack } from './runtime/deployment.ts';

const { scope, queues } = openFleet(stack, config);

export async function handler(event: unknown): Promise<void> {
  const parsed = await readEvent(event, stack.home.partition, scope);
  if ('ignored' in parsed) return logger.info('event ignored', { because: parsed.ignored });

  const { clusters, ...cause } = parsed;
  await queues.requestAudits(clusters.map(({ id }) => ({ clusterArn: id, ...cause, requestedAt: Date.now() })));
  logger.info('audit requested', { ...cause, clusters: clusters.map(({ id }) => id) });
}
