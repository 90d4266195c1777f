import { auditRequested } from '../shared/audit/queued.ts';
import { sqsQueues } from '../shared/fleet/queues.ts';
import { assumeRole } from '../shared/fleet/reader-role.ts';
import { auditRequestSchema } from '../shared/fleet/requests.ts';
import { rulebookFor } from '../shared/rules/rulebook.ts';
import { dynamoTable } from '../shared/store/dynamodb.ts';
import { config, logger, scope, stack } from './deployment.ts';
import { queueHandler } from './queue-handler.ts';

const auditor = {
  config,
  rulebook: rulebookFor(config),
  scope,
  table: dynamoTable(stack.table),
  queues: sqsQueues(stack),
  readerRole: stack.readerRole,
  credentials: assumeRole(stack.readerRole),
};

export const handler = queueHandler(auditRequestSchema, async (request) => {
  const cluster = request.clusterArn;
  const result = await auditRequested(request, auditor);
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
