/** The flags that say which deployment, or which local store, a command works on. */
import { type Command, Option } from 'commander';
import { InputError } from '../../shared/base/errors.ts';
import type { Home } from '../../shared/io/config/environment.ts';
import { loadConfig } from '../../shared/io/config/file.ts';
import type { Table } from '../../shared/io/store/table.ts';
import { configOption, nonEmpty, regionName } from './values.ts';

export interface DeploymentOptions {
  region?: string;
  config?: string;
}

export interface StoreOptions extends DeploymentOptions {
  store?: string;
}

export const addDeploymentOptions = (command: Command): Command =>
  command
    .option(
      '--region <region>',
      'where karpwatch is deployed (default: from the settings, else the AWS profile)',
      regionName,
    )
    .addOption(configOption());

export const addStoreOptions = (command: Command): Command =>
  addDeploymentOptions(command).addOption(
    new Option('--store <dir>', 'a local store, in place of a deployment').argParser(nonEmpty).conflicts('region'),
  );

/** The region is chosen as a deploy chooses it. `caller` is the ARN of whoever runs the command. */
export async function homeOf({ region: named, config }: DeploymentOptions): Promise<Home & { caller: string }> {
  const { stackRegion, whoAmI } = await import('../../shared/io/aws/caller.ts');
  const region = named ?? (await stackRegion(await loadConfig(config)));
  return { ...(await whoAmI(region)), region };
}

export interface OpenStore {
  table: Table;
  /** Whom the history names for a change. */
  author: string;
  /** Ends a command that has changed the store. A deployment writes its history by itself. */
  writeHistory(warn: (message: string) => void): Promise<void>;
}

export async function openStore(options: StoreOptions): Promise<OpenStore> {
  if (options.store === undefined) {
    const [home, { deployedTable }] = await Promise.all([homeOf(options), import('../../shared/io/store/deployed.ts')]);
    return { table: deployedTable(home), author: home.caller, writeHistory: async () => {} };
  }
  const [{ existsSync }, { userInfo }, { openFolder }] = await Promise.all([
    import('node:fs'),
    import('node:os'),
    import('./local-store.ts'),
  ]);
  // A mistyped path must not look like a fleet with nothing wrong.
  if (!existsSync(options.store)) {
    throw new InputError(`there is no store at ${options.store}; karpwatch audit --store makes one`);
  }
  return { ...openFolder(options.store), author: `local:${userInfo().username}` };
}
