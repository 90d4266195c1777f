/** An EKS cluster's log: from CloudWatch, else from the pods, with the API server's webhook errors beside either. */
import type { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import type { AwsAccess } from '../config/aws.ts';
import type { LogSettings } from '../config/schema.ts';
import type { EksCluster } from '../snapshot/cluster.ts';
import type { LogCoverage } from '../snapshot/log.ts';
import { type Read, read, unread } from '../snapshot/read.ts';
import { latest } from '../time.ts';
import { identify } from './attribution.ts';
import { sampleControlPlane } from './control-plane.ts';
import type { Cursor } from './cursor.ts';
import { fargateGroups } from './fargate.ts';
import { followCloudWatch } from './follow.ts';
import { openLogGroups } from './log-group.ts';
import { type LogReading, type LogSample, readPodLogs } from './pod-logs.ts';

export interface EksLogs {
  cluster: EksCluster;
  credentials?: AwsAccess['credentials'];
  settings: LogSettings;
  logsApiServer?: boolean;
}

export async function readEksLog(
  { cluster, credentials, settings, logsApiServer }: EksLogs,
  { kubeConfig, ...reading }: LogReading & { kubeConfig: Read<KubeConfig> },
): Promise<LogSample> {
  const { state, listener, cursor: before = {}, now } = reading;
  const kubernetes = kubeConfig.ok && state.pods.ok ? kubeConfig.value : undefined;
  const identity = identify(state, before.identity, now);
  const groups = openLogGroups({ region: cluster.region, credentials });
  const sampling = { groups, cluster, settings, identity, listener, now };

  const [{ coverage, search, cloudWatch }, apiServer] = await Promise.all([
    followCloudWatch(before, { ...sampling, fargateGroups: async () => (kubernetes ? fargateGroups(kubernetes) : []) }),
    logsApiServer ? sampleControlPlane(before.controlPlane, sampling) : undefined,
  ]).finally(groups.close);

  const cursor: Cursor = {
    identity,
    heardAt: latest([before.heardAt, cloudWatch?.heard.at]),
    search,
    cloudWatch,
    pods: coverage.ok ? undefined : before.pods,
    controlPlane: apiServer?.ok ? apiServer.value : before.controlPlane,
  };
  if (coverage.ok || !kubernetes) return { coverage: withApiServer(coverage, apiServer), cursor };

  const pods = await readPodLogs(kubernetes, { ...reading, cursor });
  const either = pods.coverage.ok
    ? pods.coverage
    : unread(coverage.reason, `${coverage.detail} ${pods.coverage.detail}`);
  return { coverage: withApiServer(either, apiServer), cursor: pods.cursor };
}

/** The API server's lines are only extra evidence: they never make the controller's log count as read. */
function withApiServer(coverage: LogCoverage, apiServer: Read<unknown> | undefined): LogCoverage {
  if (!coverage.ok || !apiServer) return coverage;
  const note = apiServer.ok ? "and the API server's log" : `but not the API server's log (${apiServer.reason})`;
  return read({ ...coverage.value, source: `${coverage.value.source}, ${note}` });
}
