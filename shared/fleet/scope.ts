import type { Home } from '../config/environment.ts';
import type { Config } from '../config/schema.ts';
import type { EksCluster } from '../snapshot/cluster.ts';

/** The clusters that a deployment answers for. */
export interface Scope {
  partition: string;
  account: string;
  regions: string[];
}

export const scopeOf = ({ partition, account, region }: Home, { regions }: Config): Scope => ({
  partition,
  account,
  regions: [...new Set(regions ?? [region])],
});

export const covers = (scope: Scope, { partition, account, region }: EksCluster): boolean =>
  partition === scope.partition && account === scope.account && scope.regions.includes(region);
