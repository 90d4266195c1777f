/** The identity and region of the command line's AWS credentials. */
import { GetCallerIdentityCommand, STSClient } from '@aws-sdk/client-sts';
import { InputError, messageOf } from '../../base/errors.ts';
import { CLUSTER_NAME, type EksCluster, eksCluster, parseClusterArn } from '../../core/model/cluster.ts';
import { legacyRegion } from '../config/environment.ts';
import type { Config } from '../config/schema.ts';
import { clientOptions } from './clients.ts';

export const profileRegion = (): Promise<string | undefined> => new STSClient({}).config.region().catch(legacyRegion);

export const stackRegion = async ({ region }: Config): Promise<string> =>
  region ?? (await profileRegion()) ?? 'us-east-1';

export async function whoAmI(region: string): Promise<{ partition: string; account: string; caller: string }> {
  const client = new STSClient(clientOptions({ region }));
  try {
    const { Arn = '', Account = '' } = await client.send(new GetCallerIdentityCommand({}));
    return { partition: Arn.split(':')[1] ?? 'aws', account: Account, caller: Arn };
  } catch (cause) {
    throw new InputError(`cannot sign in to AWS (${messageOf(cause)}); set AWS_PROFILE, or log in again`, { cause });
  } finally {
    client.destroy();
  }
}

export async function resolveCluster(reference: string, namedRegion: string | undefined): Promise<EksCluster> {
  const byArn = parseClusterArn(reference);
  if (!byArn && !CLUSTER_NAME.test(reference))
    throw new InputError(`${reference} is neither the name nor the ARN of an EKS cluster`);
  if (byArn && namedRegion && namedRegion !== byArn.region)
    throw new InputError(`--region ${namedRegion} contradicts the ARN, which is in ${byArn.region}`);
  const region = byArn?.region ?? namedRegion ?? (await profileRegion());
  if (!region) throw new InputError(`no region is set for cluster ${reference}; pass --region, or set AWS_REGION`);

  const caller = await whoAmI(region);
  // EKS looks clusters up by name, and would return one of the same name in the caller's own account.
  if (byArn && byArn.account !== caller.account)
    throw new InputError(`the cluster is in account ${byArn.account}, but your credentials are for ${caller.account}`);
  return byArn ?? eksCluster({ ...caller, region, name: reference });
}
