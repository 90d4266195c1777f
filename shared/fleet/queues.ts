import { SendMessageBatchCommand, SQSClient } from '@aws-sdk/client-sqs';
import { clientOptions } from '../config/aws.ts';
import type { Stack } from '../config/environment.ts';
import { idOf } from '../digest.ts';
import { type Mailbox, nameOf } from '../store/outbox.ts';
import { unique } from '../text.ts';
import type { AuditRequest } from './requests.ts';

const BATCH_SIZE = 10;

export interface Queues {
  requestAudits(requests: AuditRequest[]): Promise<void>;
  /** Asks for delivery. `occasion` tells this request from earlier ones for the same mailboxes. */
  wake(mailboxes: Mailbox[], occasion: string): Promise<void>;
}

interface Message {
  body: unknown;
  /** Messages of one group are handled one at a time, in order. */
  group: string;
  occasion: string;
}

export function sqsQueues({ auditQueue, deliveryQueues }: Stack): Queues {
  // Left to itself the client would call the host in the queue's URL, past any configured endpoint.
  const client = new SQSClient({ ...clientOptions({}), useQueueUrlAsEndpoint: false });

  async function send(QueueUrl: string, messages: Message[]): Promise<void> {
    const refusals: string[] = [];
    for (let start = 0; start < messages.length; start += BATCH_SIZE) {
      const Entries = messages.slice(start, start + BATCH_SIZE).map(({ body, group, occasion }, index) => ({
        Id: String(index),
        MessageBody: JSON.stringify(body),
        // Hashed, as an ARN can be longer than these ids may be.
        MessageGroupId: idOf(group),
        // FIFO drops repeats for five minutes, which would swallow the next sweep if the id named only the cluster.
        MessageDeduplicationId: idOf(group, occasion),
      }));
      const { Failed = [] } = await client.send(new SendMessageBatchCommand({ QueueUrl, Entries }));
      refusals.push(...Failed.map(({ Code, Message }) => `${Code}: ${Message}`));
    }
    if (refusals.length > 0)
      throw new Error(`${QueueUrl} refused ${refusals.length} of ${messages.length} messages: ${refusals[0]}`);
  }

  return {
    requestAudits: (requests) =>
      send(
        auditQueue,
        requests.map((body) => ({ body, group: body.clusterArn, occasion: body.eventId })),
      ),
    async wake(mailboxes, occasion) {
      for (const queue of unique(Object.values(deliveryQueues))) {
        const own = mailboxes.filter(({ destination }) => deliveryQueues[destination] === queue);
        await send(
          queue,
          own.map(({ destination, address }) => ({
            body: { destination, address },
            group: nameOf({ destination, address }),
            occasion,
          })),
        );
      }
    },
  };
}
