import { DescribeClusterCommand, EKSClient } from '@aws-sdk/client-eks';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { type AwsAccess, clientOptions } from '../config/aws.ts';
import { codeOf, messageOf } from '../errors.ts';
import type { EksCluster } from '../snapshot/cluster.ts';
import { type Read, read, unread } from '../snapshot/read.ts';
import { seconds } from '../time.ts';
import { eksToken } from './eks-token.ts';

export type SignIn =
  | { phase: 'gone' }
  /** It has never served its API. */
  | { phase: 'not-ready'; status: string }
  /** A recreated cluster has its predecessor's ARN, so only `createdAt` tells them apart. */
  | {
      phase: 'present';
      createdAt?: number;
      kubeConfig: Read<KubeConfig>;
      tags?: Record<string, string>;
      /** Whether the API server's own log goes to CloudWatch. */
      logsApiServer?: boolean;
    };

/** Describes the cluster afresh each time, because its CA can rotate. */
export async function signIn(cluster: EksCluster, credentials: AwsAccess['credentials']): Promise<SignIn> {
  const eks = new EKSClient(clientOptions({ region: cluster.region, credentials }));
  try {
    const { cluster: described = {} } = await eks.send(new DescribeClusterCommand({ name: cluster.name }), {
      abortSignal: AbortSignal.timeout(seconds(20)),
    });
    const { status = 'UNKNOWN', endpoint: server, certificateAuthority, createdAt, tags, logging } = described;
    if (status === 'DELETING') return { phase: 'gone' };
    if (status === 'CREATING' || !server) return { phase: 'not-ready', status };

    const token = await eksToken(cluster, await eks.config.credentials(), new Date());
    const kubeConfig = new KubeConfig();
    kubeConfig.loadFromClusterAndUser(
      { name: cluster.id, server, caData: certificateAuthority?.data, skipTLSVerify: false },
      { name: 'karpwatch', token },
    );
    const logsApiServer = logging?.clusterLogging?.some(({ enabled, types }) => enabled && types?.includes('api'));
    return { phase: 'present', createdAt: createdAt?.getTime(), kubeConfig: read(kubeConfig), tags, logsApiServer };
  } catch (error) {
    if (codeOf(error) === 'ResourceNotFoundException') return { phase: 'gone' };
    return { phase: 'present', kubeConfig: unread('failed', `eks:DescribeCluster failed: ${messageOf(error)}`) };
  } finally {
    eks.destroy();
  }
}
