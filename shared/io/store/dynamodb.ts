import { gunzipSync, gzipSync } from 'node:zlib';
import {
  type AttributeValue,
  BatchGetItemCommand,
  ConditionalCheckFailedException,
  DeleteItemCommand,
  DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
  paginateQuery,
  TransactionCanceledException,
  TransactWriteItemsCommand,
} from '@aws-sdk/client-dynamodb';
import { clientOptions } from '../aws/clients.ts';
import { Conflict, type Key, type Row, type RowChange, type Table } from './table.ts';

type Item = Record<string, AttributeValue>;

const itemKey = ({ partition, name }: Key): Item => ({ pk: { S: partition }, sk: { S: name } });

function follows(revision: number): { ConditionExpression: string; ExpressionAttributeValues?: Item } {
  if (revision === 1) return { ConditionExpression: 'attribute_not_exists(pk)' };
  return {
    ConditionExpression: 'revision = :last',
    ExpressionAttributeValues: { ':last': { N: String(revision - 1) } },
  };
}

function unpack(packed: Uint8Array): unknown {
  try {
    return JSON.parse(gunzipSync(packed).toString());
  } catch {
    return undefined;
  }
}

/** Every read is consistent, and none is a scan. */
export function dynamoTable(TableName: string, client = new DynamoDBClient(clientOptions({}))): Table {
  const rowOf = ({ pk, sk, packed }: Item): Row => ({
    name: sk?.S,
    value: packed?.B && unpack(packed.B),
    place: `the item ${pk?.S} ${sk?.S} of table ${TableName}`,
  });

  function actionOf({ value, revision, ...key }: RowChange) {
    if (!value) return { Delete: { TableName, Key: itemKey(key) } };
    // Findings are repetitive text, so gzip keeps an item far below the limit of 400 KB, and writes cheap.
    const Item = { ...itemKey(key), packed: { B: gzipSync(JSON.stringify(value)) } };
    if (revision === undefined) return { Put: { TableName, Item } };
    return { Put: { TableName, Item: { ...Item, revision: { N: String(revision) } }, ...follows(revision) } };
  }

  /** A transaction costs twice what a plain write does. */
  function send(changes: RowChange[]): Promise<unknown> {
    const TransactItems = changes.map(actionOf);
    const [first, second] = TransactItems;
    if (!first) return Promise.resolve();
    if (second) return client.send(new TransactWriteItemsCommand({ TransactItems }));
    return first.Put ? client.send(new PutItemCommand(first.Put)) : client.send(new DeleteItemCommand(first.Delete));
  }

  return {
    async get(keys) {
      const { Responses, UnprocessedKeys } = await client.send(
        new BatchGetItemCommand({ RequestItems: { [TableName]: { Keys: keys.map(itemKey), ConsistentRead: true } } }),
      );
      const items = Responses?.[TableName] ?? [];
      // A throttled batch succeeds in part. For single reads the SDK backs off and retries.
      for (const Key of UnprocessedKeys?.[TableName]?.Keys ?? []) {
        const { Item } = await client.send(new GetItemCommand({ TableName, Key, ConsistentRead: true }));
        if (Item) items.push(Item);
      }
      return keys.map(({ partition, name }) => {
        const item = items.find(({ pk, sk }) => pk?.S === partition && sk?.S === name);
        return item && rowOf(item);
      });
    },

    async list(partition, prefix) {
      const input = {
        TableName,
        ConsistentRead: true,
        KeyConditionExpression: `pk = :partition${prefix ? ' AND begins_with(sk, :prefix)' : ''}`,
        ExpressionAttributeValues: { ':partition': { S: partition }, ...(prefix && { ':prefix': { S: prefix } }) },
      };
      const rows: Row[] = [];
      for await (const { Items = [] } of paginateQuery({ client }, input)) rows.push(...Items.map(rowOf));
      return rows;
    },

    async write(changes) {
      try {
        await send(changes);
      } catch (error) {
        const guarded = changes.find(({ revision }) => revision !== undefined);
        throw guarded && lostRace(error) ? new Conflict(guarded) : error;
      }
    },
  };
}

const lostRace = (error: unknown): boolean =>
  error instanceof ConditionalCheckFailedException ||
  (error instanceof TransactionCanceledException &&
    (error.CancellationReasons ?? []).some(
      ({ Code }) => Code === 'ConditionalCheckFailed' || Code === 'TransactionConflict',
    ));
