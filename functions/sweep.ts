import type { Context } from 'aws-lambda';
import { openFleet } from '../shared/fleet/fleet.ts';
import { sweep } from '../shared/fleet/sweep.ts';
import { config, logger, stack } from './deployment.ts';
import { publishMetrics } from './metrics.ts';

const fleet = openFleet(stack, config);

/** Runs on the schedule. Invoked by hand it has no tick, and each call is a sweep of its own. */
export async function handler(tick: { id?: string } | null, context: Context): Promise<void> {
  const { metrics, unreadable } = await sweep(tick?.id ?? context.awsRequestId, fleet);
  if (unreadable.length > 0) logger.warn("some clusters' state cannot be read", { unreadable });
  publishMetrics(metrics);
}
