import type { SignIn } from '../cluster/eks.ts';
import { readLiveCluster } from '../cluster/live.ts';
import type { AwsAccess } from '../config/aws.ts';
import type { LogSettings } from '../config/schema.ts';
import { readEksLog } from '../logs/live.ts';
import type { EksCluster } from '../snapshot/cluster.ts';
import { NO_LOG } from '../snapshot/log.ts';
import { unreadState } from '../snapshot/state.ts';
import type { Source } from './source.ts';

export interface EksAccess {
  cluster: EksCluster;
  session: Extract<SignIn, { phase: 'present' }>;
  credentials?: AwsAccess['credentials'];
  /** The IAM role that signs in, where it is known. */
  principal: string | null;
  /** Without them, no log is read. */
  logSettings?: LogSettings;
  at: number;
}

export function eksSource({ cluster, session, credentials, principal, logSettings, at }: EksAccess): Source {
  return {
    cluster,
    origin: { type: 'eks', cluster, principal },
    async read(memory, listener) {
      const { kubeConfig, createdAt, logsApiServer } = session;
      const state = kubeConfig.ok ? await readLiveCluster(kubeConfig.value) : unreadState(kubeConfig);
      if (!logSettings) return { at, state, logs: NO_LOG, createdAt };

      const { coverage, cursor } = await readEksLog(
        { cluster, credentials, settings: logSettings, logsApiServer },
        { kubeConfig, state, listener, cursor: memory?.cursor, now: at },
      );
      return { at, state, logs: coverage, cursor, createdAt };
    },
  };
}
