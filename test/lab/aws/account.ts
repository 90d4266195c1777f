/** The cluster's AWS account, as Karpenter's getting-started stack leaves it. */
import { randomUUID } from 'node:crypto';
import {
  AddRoleToInstanceProfileCommand,
  CreateInstanceProfileCommand,
  CreateRoleCommand,
  IAMClient,
} from '@aws-sdk/client-iam';
import { CreateQueueCommand, DeleteQueueCommand, SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { iso, minutes } from '../../../shared/time.ts';
import { ACCOUNT, REGION } from '../../servers/aws.ts';
import { CLUSTER, NODE_ROLE } from './catalog.ts';
import { startEndpoints } from './endpoints.ts';

export const QUEUE = `Karpenter-${CLUSTER}`;
/** Before 0.32, Karpenter makes no instance profile of its own. */
export const INSTANCE_PROFILE = `KarpenterNodeInstanceProfile-${CLUSTER}`;

export async function startAccount(moto) {
  const [iam, sqs] = [IAMClient, SQSClient].map((Client) => moto.client(Client));
  const QueueUrl = `${moto.endpoint}/${ACCOUNT}/${QUEUE}`;
  const createQueue = () => sqs.send(new CreateQueueCommand({ QueueName: QUEUE }));
  const profile = { InstanceProfileName: INSTANCE_PROFILE, RoleName: NODE_ROLE };

  await iam.send(new CreateRoleCommand({ RoleName: NODE_ROLE, AssumeRolePolicyDocument: '{}' }));
  await iam.send(new CreateInstanceProfileCommand(profile));
  await iam.send(new AddRoleToInstanceProfileCommand(profile));
  await createQueue();
  const endpoints = await startEndpoints(moto);

  return {
    ...endpoints,
    createQueue,
    deleteQueue: () => sqs.send(new DeleteQueueCommand({ QueueUrl })),

    /** Sends EC2's two-minute warning for a spot instance, and takes the instance when the time is up. */
    async interrupt(instance) {
      instance.terminatedAt = Date.now() + minutes(2);
      const warning = {
        version: '0',
        id: randomUUID(),
        source: 'aws.ec2',
        'detail-type': 'EC2 Spot Instance Interruption Warning',
        account: ACCOUNT,
        region: REGION,
        time: iso(Date.now()),
        detail: { 'instance-id': instance.id, 'instance-action': 'terminate' },
      };
      await sqs.send(new SendMessageCommand({ QueueUrl, MessageBody: JSON.stringify(warning) }));
    },
  };
}
