import { discover } from '../shared/fleet/discovery.ts';
import { openFleet } from '../shared/fleet/fleet.ts';
import { discoveryRequestSchema, scheduledAudits } from '../shared/fleet/requests.ts';
import { config, logger, stack } from './deployment.ts';
import { queueHandler } from './queue-handler.ts';

const fleet = openFleet(stack, config);

export const handler = queueHandler(discoveryRequestSchema, async (request) => {
  if (request.type === 'release') {
    return fleet.queues.requestAudits(scheduledAudits(request.clusterArns, request.tickId, Date.now()));
  }
  const { account, region, error } = await discover(request, fleet);
  if (error) logger.warn('cannot search for clusters', { account, region, because: error });
});
