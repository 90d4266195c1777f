/** The cluster's AWS account, as Karpenter's getting-started stack leaves it. */
import { randomUUID } from 'node:crypto';
import {
  AddRoleToInstanceProfileCommand,
  CreateInstanceProfileCommand,
  CreateRoleCommand,
  IAMClient,
} from '@aws-sdk/client-iam';
import { CreateQueueCommand, DeleteQueueCommand, SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { iso, minutes, seconds } from '../../../shared/base/time.ts';
import { ACCOUNT, REGION } from '../../support/servers/aws.ts';
import { repeat } from '../loops.ts';
import { CLUSTER, NODE_ROLE } from './catalog.ts';
import { stateOf } from './ec2.ts';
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

  /** The stack's EventBridge rules send these to the queue. */
  function announce(type, detail) {
    const event = { version: '0', id: randomUUID(), source: 'aws.ec2', 'detail-type': type, detail };
    const MessageBody = JSON.stringify({ ...event, account: ACCOUNT, region: REGION, time: iso(Date.now()) });
    return sqs.send(new SendMessageCommand({ QueueUrl, MessageBody }));
  }

  const announced = new Map();
  const stateChanges = repeat(seconds(2), async () => {
    for (const instance of endpoints.ec2.instances.values()) {
      const state = stateOf(instance);
      if (announced.get(instance.id) === state) continue;
      announced.set(instance.id, state);
      await announce('EC2 Instance State-change Notification', { 'instance-id': instance.id, state });
    }
  });

  return {
    ...endpoints,
    createQueue,
    deleteQueue: () => sqs.send(new DeleteQueueCommand({ QueueUrl })),

    /** Sends EC2's two-minute warning for a spot instance, and takes the instance when the time is up. */
    interrupt(instance) {
      instance.terminatedAt = Date.now() + minutes(2);
      const detail = { 'instance-id': instance.id, 'instance-action': 'terminate' };
      return announce('EC2 Spot Instance Interruption Warning', detail);
    },
    stop: () => Promise.all([stateChanges.stop(), endpoints.stop()]),
  };
}
