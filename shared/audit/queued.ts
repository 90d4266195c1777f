/** One message of the audit queue, from the request to the wake-up of its deliveries. */
import { signIn } from '../cluster/eks.ts';
import type { AwsAccess } from '../config/aws.ts';
import { type Config, logSettingsFor } from '../config/schema.ts';
import { audiencesFor } from '../delivery/audiences.ts';
import type { Report } from '../findings/report.ts';
import type { Queues } from '../fleet/queues.ts';
import type { AuditRequest } from '../fleet/requests.ts';
import { covers, type Scope } from '../fleet/scope.ts';
import type { Rulebook } from '../rules/rulebook.ts';
import { parseClusterArn } from '../snapshot/cluster.ts';
import { type Memory, recall } from '../store/memory.ts';
import { mailboxesOf } from '../store/outbox.ts';
import type { Table } from '../store/table.ts';
import { minutes } from '../time.ts';
import { eksSource } from './eks-source.ts';
import { audit } from './pipeline.ts';
import type { Departure, Source } from './source.ts';

export interface Auditor {
  config: Config;
  rulebook: Rulebook;
  scope: Scope;
  table: Table;
  queues: Queues;
  /** The one role that clusters know, and its credentials. */
  readerRole: string;
  credentials: AwsAccess['credentials'];
}

export async function auditRequested(request: AuditRequest, auditor: Auditor): Promise<Report | { skipped: string }> {
  const { config, rulebook, scope, table, queues, readerRole, credentials } = auditor;
  const cluster = parseClusterArn(request.clusterArn);
  if (!cluster) throw new Error(`${JSON.stringify(request.clusterArn)} is not the ARN of an EKS cluster`);

  let { before, silences } = await recall(table, cluster.id);
  const auditedSince = before !== undefined && before.auditedAt > request.requestedAt && before.auditedAt <= Date.now();
  if (request.trigger.type === 'schedule' && auditedSince) {
    return { skipped: 'a later audit has superseded this sweep' };
  }

  async function run(source: Source): Promise<{ report: Report; memory: Memory }> {
    const { report, memory, letters } = await audit({
      source,
      rulebook,
      trigger: request.trigger,
      store: { table, before, silences },
      audiences: audiencesFor(source.cluster, config.slack),
      sweepInterval: minutes(config.sweepMinutes),
    });
    await queues.wake(mailboxesOf(letters), `${source.cluster.id} revision ${memory.revision} at ${report.at}`);
    return { report, memory };
  }

  const close = (departed: Departure['departed']): ReturnType<typeof run> =>
    run({ cluster, origin: { type: 'eks', cluster, principal: readerRole }, read: async () => ({ departed }) });

  if (!covers(scope, cluster))
    return before ? (await close('withdrawn')).report : { skipped: 'it is outside the configured regions' };
  const session = await signIn(cluster, credentials);
  if (session.phase === 'gone')
    return before ? (await close('cluster-deleted')).report : { skipped: 'there is no such cluster' };
  if (session.phase === 'not-ready') return { skipped: `the cluster is ${session.status}` };

  const recreated =
    session.createdAt !== undefined && before?.createdAt !== undefined && session.createdAt !== before.createdAt;
  if (recreated) before = (await close('cluster-deleted')).memory;

  const logSettings = logSettingsFor(config, cluster, { tags: session.tags });
  return (await run(eksSource({ cluster, session, credentials, principal: readerRole, logSettings, at: Date.now() })))
    .report;
}
