import type { Session } from '../cluster/eks.ts';
import { readEksCluster } from '../cluster/route.ts';
import type { AwsAccess } from '../config/aws.ts';
import type { LogSettings } from '../config/schema.ts';
import { readEksLog } from '../logs/live.ts';
import { NO_POD_LOGS_BY_RELAY } from '../rules/remedy/access.ts';
import type { EksCluster } from '../snapshot/cluster.ts';
import { type LogCoverage, NO_LOG } from '../snapshot/log.ts';
import { unread } from '../snapshot/read.ts';
import type { Source } from './source.ts';

const RELAYED = unread('unreachable', NO_POD_LOGS_BY_RELAY);

export interface EksAccess {
  cluster: EksCluster;
  session: Session;
  credentials?: AwsAccess['credentials'];
  /** The IAM role that signs in, where it is known. */
  principal: string | null;
  /** Where the deployment is, which the remedies name. */
  auditor?: { account: string; region: string };
  /** Whether a private endpoint is worth trying directly. By default it is: a person's machine may be on a VPN. */
  viaVpc?: boolean;
  /** When to stop reading the cluster's state. */
  deadline?: number;
  /** Without them, no log is read. */
  logSettings?: LogSettings;
  at: number;
}

export function eksSource({ principal, auditor, viaVpc = true, logSettings, at, ...access }: EksAccess): Source {
  const { cluster, session, credentials } = access;
  return {
    cluster,
    origin: { type: 'eks', cluster, principal, auditor },
    async read(memory, listener) {
      const { state, route } = await readEksCluster({ ...access, viaVpc, lastRoute: memory?.route });
      const reading = { at, state, route, createdAt: session.createdAt, tags: session.tags };
      if (!logSettings) return { ...reading, logs: NO_LOG };

      const relayed = route === 'relay';
      // No log reaches beyond the clock, and a cursor that did would skip the lines in between.
      const now = Math.min(at, Date.now());
      const { coverage, cursor } = await readEksLog(
        { cluster, credentials, settings: logSettings, logsApiServer: session.logsApiServer },
        { kubeConfig: relayed ? RELAYED : session.kubeConfig, state, listener, cursor: memory?.cursor, now },
      );
      return { ...reading, logs: relayed ? withoutPods(coverage) : coverage, cursor };
    },
  };
}

const withoutPods = (coverage: LogCoverage): LogCoverage =>
  coverage.ok ? coverage : unread(coverage.reason, `${coverage.detail} ${RELAYED.detail}`);
