/** Brings what an earlier stack left behind into a new one. Otherwise a deploy would collide with its names. */
import {
  CloudFormationClient,
  CreateChangeSetCommand,
  DescribeStacksCommand,
  ExecuteChangeSetCommand,
  type ResourceToImport,
  waitUntilChangeSetCreateComplete,
  waitUntilStackImportComplete,
} from '@aws-sdk/client-cloudformation';
import { DescribeTableCommand, DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { GetRoleCommand, IAMClient } from '@aws-sdk/client-iam';
import { DescribeKeyCommand, KMSClient } from '@aws-sdk/client-kms';
import { GetBucketPolicyCommand, HeadBucketCommand, S3Client } from '@aws-sdk/client-s3';
import { GetTopicAttributesCommand, SNSClient } from '@aws-sdk/client-sns';
import * as z from 'zod';
import { codeOf, InputError, messageOf } from '../../shared/base/errors.ts';
import { isRecord } from '../../shared/base/json.ts';
import { listed } from '../../shared/base/text.ts';
import { clientOptions } from '../../shared/io/aws/clients.ts';
import type { Home } from '../../shared/io/config/environment.ts';
import { topicArn } from '../../shared/io/config/names.ts';

const StackName = 'karpwatch';

export const templateSchema = z.object({
  Resources: z.record(
    z.string(),
    z.object({
      Type: z.string(),
      DeletionPolicy: z.string().optional(),
      Properties: z.record(z.string(), z.unknown()).default({}),
    }),
  ),
});

type Resources = z.infer<typeof templateSchema>['Resources'];
type Resource = Resources[string];

export async function stackExists({ region }: Home): Promise<boolean> {
  try {
    const client = new CloudFormationClient(clientOptions({ region }));
    const { Stacks = [] } = await client.send(new DescribeStacksCommand({ StackName }));
    // A change set that was never run leaves an empty stack in this state.
    return Stacks.some(({ StackStatus }) => StackStatus !== 'REVIEW_IN_PROGRESS');
  } catch (error) {
    if (messageOf(error).includes('does not exist')) return false;
    throw error;
  }
}

/** Makes the stack out of the retained resources that exist, and returns their ids. A deploy then adds the rest. */
export async function adoptRetained(home: Home, all: Resources): Promise<string[]> {
  const found: ResourceToImport[] = [];
  const Resources: Record<string, unknown> = {};
  for (const [id, resource] of Object.entries(all).filter(([, one]) => one.DeletionPolicy?.startsWith('Retain'))) {
    const ResourceIdentifier = await identify(id, all, home).catch((error) => {
      if (!/NotFound|NoSuch/.test(codeOf(error) ?? '')) throw error;
    });
    if (!ResourceIdentifier) continue;
    found.push({ LogicalResourceId: id, ResourceType: resource.Type, ResourceIdentifier });
    Resources[id] = { ...resource, DeletionPolicy: 'Retain', UpdateReplacePolicy: 'Retain' };
  }
  const ids = Object.keys(Resources);
  if (ids.length === 0) return ids;

  const client = new CloudFormationClient(clientOptions({ region: home.region }));
  const changeSet = { StackName, ChangeSetName: `adopt-${Date.now()}` };
  const waiter = { client, minDelay: 2, maxDelay: 10, maxWaitTime: 900 };
  try {
    await client.send(
      new CreateChangeSetCommand({
        ...changeSet,
        ChangeSetType: 'IMPORT',
        ResourcesToImport: found,
        TemplateBody: JSON.stringify({ Resources }),
        Capabilities: ['CAPABILITY_NAMED_IAM'],
      }),
    );
    await waitUntilChangeSetCreateComplete(waiter, changeSet);
    await client.send(new ExecuteChangeSetCommand(changeSet));
    await waitUntilStackImportComplete(waiter, { StackName });
  } catch (cause) {
    throw new InputError(
      `cannot adopt ${listed(ids, 20)}, which an earlier stack left: ${messageOf(cause)}. Nothing was deleted; if one of the retained resources is gone, restore it`,
      { cause },
    );
  }
  return ids;
}

/** What CloudFormation knows a resource by. Throws the service's own error if there is none. */
async function identify(id: string, all: Resources, home: Home): Promise<Record<string, string>> {
  const options = clientOptions({ region: home.region });
  const { Type, Properties } = all[id] ?? { Type: '', Properties: {} };
  const nameIn = (value: unknown): string =>
    String(isRecord(value) ? value['Fn::Sub'] : value)
      .replace(/\$\{AWS::Region\}/, home.region)
      .replace(/\$\{AWS::AccountId\}/, home.account);
  const referent = (value: unknown): string => String(isRecord(value) && value.Ref);
  const keyBehind = async (alias: Resource | undefined): Promise<string> => {
    const command = new DescribeKeyCommand({ KeyId: nameIn(alias?.Properties.AliasName) });
    return (await new KMSClient(options).send(command)).KeyMetadata?.KeyId ?? '';
  };

  switch (Type) {
    case 'AWS::DynamoDB::Table': {
      const TableName = nameIn(Properties.TableName);
      return new DynamoDBClient(options).send(new DescribeTableCommand({ TableName })).then(() => ({ TableName }));
    }
    case 'AWS::IAM::Role': {
      const RoleName = nameIn(Properties.RoleName);
      return new IAMClient(options).send(new GetRoleCommand({ RoleName })).then(() => ({ RoleName }));
    }
    case 'AWS::KMS::Alias':
      return keyBehind(all[id]).then(() => ({ AliasName: nameIn(Properties.AliasName) }));
    case 'AWS::KMS::Key':
      return { KeyId: await keyBehind(Object.values(all).find((one) => referent(one.Properties.TargetKeyId) === id)) };
    case 'AWS::S3::Bucket': {
      const Bucket = nameIn(Properties.BucketName);
      return new S3Client(options).send(new HeadBucketCommand({ Bucket })).then(() => ({ BucketName: Bucket }));
    }
    case 'AWS::S3::BucketPolicy': {
      const Bucket = nameIn(all[referent(Properties.Bucket)]?.Properties.BucketName);
      return new S3Client(options).send(new GetBucketPolicyCommand({ Bucket })).then(() => ({ Bucket }));
    }
    case 'AWS::SNS::Topic': {
      const TopicArn = topicArn(home, nameIn(Properties.TopicName));
      return new SNSClient(options).send(new GetTopicAttributesCommand({ TopicArn })).then(() => ({ TopicArn }));
    }
    default:
      throw new Error(`${id} is retained, but scripts/deploy/adoption.ts cannot find a ${Type}`);
  }
}
