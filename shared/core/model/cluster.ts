import * as z from 'zod';
import { idOf } from '../../base/hash.ts';

export const clusterSchema = z.object({
  id: z.string().describe('The ARN where it is known'),
  name: z.string(),
  account: z.string().nullable(),
  region: z.string().nullable(),
});

export type Cluster = z.infer<typeof clusterSchema>;

export interface EksCluster extends Cluster {
  partition: string;
  account: string;
  region: string;
}

/** How a person reaches the cluster, which decides how a remedy selects it. */
export type Origin =
  | { type: 'eks'; cluster: EksCluster; principal: string | null; auditor?: { account: string; region: string } }
  | { type: 'kubeconfig'; context: string; file?: string }
  | { type: 'files' };

export const CLUSTER_NAME = /^[0-9A-Za-z][\w-]{0,99}$/;
export const REGION = /^[a-z]{2,4}(?:-[a-z]+)+-\d{1,2}$/;

export function parseClusterArn(arn: string): EksCluster | undefined {
  const [, partition, region, account, name] = /^arn:(aws[a-z-]*):eks:([^:]+):(\d{12}):cluster\/(.+)$/.exec(arn) ?? [];
  if (!partition || !region || !account || !name || !REGION.test(region) || !CLUSTER_NAME.test(name)) return undefined;
  return { id: arn, name, account, region, partition };
}

export function eksCluster({ partition, region, account, name }: Omit<EksCluster, 'id'>): EksCluster {
  return { id: `arn:${partition}:eks:${region}:${account}:cluster/${name}`, name, account, region, partition };
}

/** A cluster known by a name that the user chose, which may well be its ARN. */
export const namedCluster = (name: string): Cluster =>
  parseClusterArn(name) ?? { id: name, name, account: null, region: null };

/** Names a cluster in a path or key. The hash keeps apart ids that differ only in case or punctuation. */
export function slugOf(clusterId: string): string {
  const eks = parseClusterArn(clusterId);
  const readable = eks ? `${eks.account}_${eks.region}_${eks.name}` : clusterId.replace(/[^\w-]+/g, '_').slice(0, 100);
  return `${readable}-${idOf(clusterId).slice(0, 8)}`;
}

export const labelOf = ({ name, account, region }: Cluster): string =>
  account && region ? `${name} (${account}, ${region})` : name;
