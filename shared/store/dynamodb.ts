import { gunzipSync, gzipSync } from 'node:zlib';
import {
  type AttributeValue,
  DeleteItemCommand,
  DynamoDBClient,
  GetItemCommand,
  paginateQuery,
  type QueryCommandInput,
  TransactionCanceledException,
  TransactWriteItemsCommand,
} from '@aws-sdk/client-dynamodb';
import { clientOptions } from '../config/aws.ts';
import { parseJson } from '../text.ts';
import {
  Conflict,
  type Letter,
  letterSchema,
  type Mailbox,
  type Memory,
  mailboxSchema,
  parseMemory,
  type Store,
} from './store.ts';

type Item = Record<string, AttributeValue>;

/** The table's two partitions. A sweep reads each with one query, and no function may scan. */
const CLUSTERS = 'cluster';
const OUTBOX = 'outbox';

export interface FleetStore extends Store {
  clustersWithOpenFindings(): Promise<string[]>;
  mailboxesOwed(): Promise<Mailbox[]>;
}

const keyOf = (partition: string, sort: string): Item => ({ pk: { S: partition }, sk: { S: sort } });
const prefixOf = ({ clusterId, destination }: Mailbox): string => `${clusterId}#${destination}#`;
const letterKey = (letter: Letter): Item => keyOf(OUTBOX, prefixOf(letter) + letter.position);

/** Findings repeat their words, so gzip keeps an item far below the limit of 400 KB, and writes cheap. */
const pack = (value: unknown): AttributeValue => ({ B: gzipSync(JSON.stringify(value)) });
const unpack = ({ packed }: Item): unknown => packed?.B && parseJson(gunzipSync(packed.B).toString());

function memoryItem(memory: Memory): Item {
  const open = memory.findings.filter(
    ({ finding, told }) => finding.status !== 'resolved' || Object.keys(told).length > 0,
  ).length;
  return {
    ...keyOf(CLUSTERS, memory.cluster.id),
    revision: { N: String(memory.revision) },
    openFindings: { N: String(open) },
    packed: pack(memory),
  };
}

const letterItem = (letter: Letter): Item => ({
  ...letterKey(letter),
  clusterId: { S: letter.clusterId },
  destination: { S: letter.destination },
  packed: pack(letter),
});

export function dynamoStore(TableName: string, client = new DynamoDBClient(clientOptions({}))): FleetStore {
  async function query(input: Omit<QueryCommandInput, 'TableName'>): Promise<Item[]> {
    const items: Item[] = [];
    for await (const page of paginateQuery({ client }, { TableName, ...input })) items.push(...(page.Items ?? []));
    return items;
  }

  return {
    async load(clusterId) {
      const { Item } = await client.send(
        new GetItemCommand({ TableName, Key: keyOf(CLUSTERS, clusterId), ConsistentRead: true }),
      );
      return Item && parseMemory(unpack(Item), `the state of ${clusterId} in table ${TableName}`);
    },

    async commit(memory, letters) {
      const unchanged =
        memory.revision === 1
          ? { ConditionExpression: 'attribute_not_exists(pk)' }
          : {
              ConditionExpression: 'revision = :last',
              ExpressionAttributeValues: { ':last': { N: String(memory.revision - 1) } },
            };
      const TransactItems = [
        { Put: { TableName, Item: memoryItem(memory), ...unchanged } },
        ...letters.map((letter) => ({ Put: { TableName, Item: letterItem(letter) } })),
      ];
      try {
        await client.send(new TransactWriteItemsCommand({ TransactItems }));
      } catch (error) {
        const code = error instanceof TransactionCanceledException ? error.CancellationReasons?.[0]?.Code : undefined;
        throw code === 'ConditionalCheckFailed' || code === 'TransactionConflict'
          ? new Conflict(memory.cluster.id)
          : error;
      }
    },

    async owed(mailbox) {
      const items = await query({
        KeyConditionExpression: 'pk = :outbox AND begins_with(sk, :mailbox)',
        ExpressionAttributeValues: { ':outbox': { S: OUTBOX }, ':mailbox': { S: prefixOf(mailbox) } },
        ConsistentRead: true,
      });
      return items.map((item) => letterSchema.parse(unpack(item)));
    },

    async markSent(letter) {
      await client.send(new DeleteItemCommand({ TableName, Key: letterKey(letter) }));
    },

    async clustersWithOpenFindings() {
      const items = await query({
        KeyConditionExpression: 'pk = :clusters',
        FilterExpression: 'openFindings > :none',
        ProjectionExpression: 'sk',
        ExpressionAttributeValues: { ':clusters': { S: CLUSTERS }, ':none': { N: '0' } },
      });
      return items.flatMap(({ sk }) => sk?.S ?? []);
    },

    async mailboxesOwed() {
      const items = await query({
        KeyConditionExpression: 'pk = :outbox',
        ProjectionExpression: 'clusterId, #destination',
        ExpressionAttributeNames: { '#destination': 'destination' },
        ExpressionAttributeValues: { ':outbox': { S: OUTBOX } },
      });
      const mailboxes = items.map((item) =>
        mailboxSchema.parse({ clusterId: item.clusterId?.S, destination: item.destination?.S }),
      );
      return [...new Map(mailboxes.map((mailbox) => [prefixOf(mailbox), mailbox])).values()];
    },
  };
}
