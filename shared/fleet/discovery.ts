import { EKSClient, paginateListClusters } from '@aws-sdk/client-eks';
import { clientOptions } from '../config/aws.ts';
import { messageOf } from '../errors.ts';
import { eksCluster } from '../snapshot/cluster.ts';
import { seconds } from '../time.ts';
import type { Scope } from './scope.ts';

export interface Discovery {
  clusterArns: string[];
  /** One line for each region that could not be listed. It costs no other region its clusters. */
  failures: string[];
}

export async function discover({ partition, account, regions }: Scope): Promise<Discovery> {
  const discovery: Discovery = { clusterArns: [], failures: [] };
  const abortSignal = AbortSignal.timeout(seconds(30));

  async function list(region: string): Promise<void> {
    const client = new EKSClient(clientOptions({ region }));
    try {
      for await (const { clusters = [] } of paginateListClusters({ client }, {}, { abortSignal })) {
        discovery.clusterArns.push(...clusters.map((name) => eksCluster({ partition, account, region, name }).id));
      }
    } catch (error) {
      discovery.failures.push(`eks:ListClusters failed in ${region}: ${messageOf(error)}`);
    } finally {
      client.destroy();
    }
  }

  await Promise.all(regions.map(list));
  return discovery;
}
