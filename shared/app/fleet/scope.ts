/** The clusters that a deployment audits. */

import { unique } from '../../base/collections.ts';
import { listed } from '../../base/text.ts';
import { minutes } from '../../base/time.ts';
import { matchesAny, matchesTags } from '../../base/wildcards.ts';
import type { EksCluster } from '../../core/model/cluster.ts';
import type { Home } from '../../io/config/environment.ts';
import type { Config } from '../../io/config/schema.ts';
import { knownAccounts } from '../../io/store/fleet-records.ts';
import type { Table } from '../../io/store/table.ts';

const ACCOUNTS_CACHE = minutes(15);

export const regionsOf = ({ region }: Home, { regions }: Config): string[] => unique(regions ?? [region]);

/** The accounts that the settings list, without the organization's. */
export const listedAccounts = ({ account }: Home, { accounts, organization }: Config): string[] =>
  accounts ?? (organization ? [] : [account]);

export const choosesByTag = ({ include, exclude }: Config): boolean => Boolean(include.tags ?? exclude.tags);

/** Why the settings leave a cluster out, if they do. Tags that could not be read leave nothing out. */
export function exclusionOf(
  { include, exclude }: Config,
  name: string,
  tags?: Record<string, string>,
): string | undefined {
  if (!matchesAny([name], include.names)) return 'its name does not match include.names';
  if (exclude.names && matchesAny([name], exclude.names)) return 'its name matches exclude.names';
  if (!tags) return undefined;
  if (!matchesTags(tags, include.tags ?? {})) return 'its tags do not match include.tags';
  const unwanted = Object.entries(exclude.tags ?? {}).filter(([key, patterns]) => matchesAny([tags[key]], patterns));
  return unwanted.length > 0 ? `its tag ${listed(unwanted.map(([key]) => key))} matches exclude.tags` : undefined;
}

/** Says why a cluster is out of scope, if it is, as far as its ARN can tell. */
export type FleetScope = (cluster: EksCluster) => Promise<string | undefined>;

export function scopeOf(home: Home, config: Config, table: Table): FleetScope {
  let members = { accounts: new Set<string>(), readAt: 0 };

  async function hasAccount(account: string): Promise<boolean> {
    if (config.exclude.accounts?.includes(account)) return false;
    if (listedAccounts(home, config).includes(account)) return true;
    if (!config.organization) return false;
    // A cache miss is always rechecked, because an out-of-scope cluster has its findings closed.
    if (!members.accounts.has(account) || Date.now() - members.readAt > ACCOUNTS_CACHE) {
      members = { accounts: new Set(await knownAccounts(table)), readAt: Date.now() };
    }
    return members.accounts.has(account);
  }

  return async ({ partition, account, region, name }) => {
    if (!regionsOf(home, config).includes(region)) return `the region ${region} is not configured`;
    if (partition !== home.partition || !(await hasAccount(account))) return `the account ${account} is not configured`;
    return exclusionOf(config, name);
  };
}
