import { checkCluster } from '../shared/audit/check-up.ts';
import { auditRequested } from '../shared/audit/queued.ts';
import { openFleet } from '../shared/fleet/fleet.ts';
import { auditRequestSchema } from '../shared/fleet/requests.ts';
import { rulebookFor } from '../shared/rules/rulebook.ts';
import { parseClusterArn } from '../shared/snapshot/cluster.ts';
import { answeringDoctor } from './check-up.ts';
import { config, logger, stack } from './deployment.ts';
import { queueHandler } from './queue-handler.ts';

const auditor = { ...openFleet(stack, config), rulebook: rulebookFor(config) };

const handleQueue = queueHandler(auditRequestSchema, async (request, endsAt) => {
  const cluster = request.clusterArn;
  const result = await auditRequested(request, { ...auditor, endsAt });
  if ('skipped' in result) return logger.info('audit skipped', { cluster, because: result.skipped });

  const { findings, changes, unread, log } = result;
  if (log?.skipped) logger.warn('the log sample was cut short', { cluster, skipped: log.skipped });
  logger.info('audited', { cluster, findings: findings.map(({ rule, status }) => `${rule} ${status}`), unread });
  // The dashboard lists these.
  for (const { id, rule, severity, title } of findings) {
    const change = changes.find(({ key }) => key === id)?.type;
    if (change) logger.info('finding changed', { cluster, change, rule, severity, title });
  }
});

export const handler = answeringDoctor(async ({ clusterArn = '' }, endsAt) => {
  const cluster = parseClusterArn(clusterArn);
  return cluster ? checkCluster(cluster, { ...auditor, endsAt }) : [];
}, handleQueue);
