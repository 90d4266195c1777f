import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { describe, expect, onTestFinished, test } from 'vitest';
import { backlogs, discardParked, replayParked } from '../../../shared/app/delivery/backlog.ts';
import { systemClock } from '../../../shared/base/time.ts';
import { slugOf } from '../../../shared/core/model/cluster.ts';
import { clusterRecords, commit } from '../../../shared/io/store/cluster-records.ts';
import { dynamoTable } from '../../../shared/io/store/dynamodb.ts';
import { discoveries, saveFleetRecord } from '../../../shared/io/store/fleet-records.ts';
import { folderTable } from '../../../shared/io/store/folder.ts';
import { enqueue } from '../../../shared/io/store/outbox.ts';
import { rig, stamp } from '../../app/history/rig.ts';
import { folderWith, karpwatch } from '../../support/command-line.ts';
import { memoryTable } from '../../support/memory-table.ts';
import { serve } from '../../support/servers/processes.ts';
import { clusterRecordOf } from '../../support/store-suite.ts';

const NEWER = { schemaVersion: 2 };
const ENTRY = { type: 'configuration', settings: {} };

test('a damaged DynamoDB item is named, and the others are read', async () => {
  const item = (name, bytes) => ({ pk: { S: 'cluster' }, sk: { S: name }, packed: { B: bytes.toString('base64') } });
  const Items = [item('a', Buffer.from('not gzip')), item('b', gzipSync(JSON.stringify(clusterRecordOf('b', 1))))];
  const { url, stop } = await serve(() => ({ body: { Items } }));
  onTestFinished(stop);
  expect(await clusterRecords.list(dynamoTable('state', new DynamoDBClient({ endpoint: url })))).toEqual({
    found: [clusterRecordOf('b', 1)],
    unreadable: [{ name: 'a', error: expect.stringContaining('the item cluster a of table state is damaged') }],
  });
});

test('status shows the other clusters, names what it left out, and changes nothing', async () => {
  const folder = folderWith();
  const table = folderTable(folder);
  for (const name of ['cut', 'sound']) await commit(table, clusterRecordOf(name, 1), []);
  await table.write(['outbox', 'silences', 'fleet'].map((partition) => ({ partition, name: 'all', value: NEWER })));
  const path = join(folder, 'state/cluster', `${slugOf('cut')}.json`);
  writeFileSync(path, '{"name":');

  const { stdout } = await karpwatch('status', '--store', folder, '--format', 'json');
  expect(JSON.parse(stdout)).toMatchObject({
    clusters: [{ cluster: { name: 'sound' } }],
    unreadable: [
      expect.stringContaining(`${path} is damaged`),
      ...Array(3).fill(expect.stringContaining('newer karpwatch')),
    ],
  });
  expect((await karpwatch('status', '--store', folder)).stdout).toContain('leaves out 4 stored items');
  expect(readFileSync(path, 'utf8')).toBe('{"name":');
});

test('the other outbox items are woken, replayed and discarded, and the unreadable one is kept', async () => {
  const table = memoryTable();
  const item = {
    destination: 'slack',
    address: '#ops',
    position: 'a',
    queuedAt: 0,
    content: { kind: 'check-topic' },
  };
  const parked = enqueue({ ...item, parked: 'refused' });
  await table.write([parked, { partition: 'outbox', name: 'newer', value: NEWER }]);

  expect(await replayParked(table)).toBe(1);
  expect(await backlogs(table)).toMatchObject({ found: [{ waiting: 1 }], unreadable: [{ name: 'newer' }] });
  await table.write([parked]);
  expect(await discardParked(table, systemClock, 'me')).toBe(1);
  expect(await backlogs(table)).toMatchObject({ found: [], unreadable: [{ name: 'newer' }] });
});

test('a damaged fleet record is written again', async () => {
  const table = memoryTable();
  await table.write([{ partition: 'fleet', name: 'discovery of accounts', value: {} }]);
  const entry = { type: 'discovery', at: stamp(0), account: null, region: null, found: [], excluded: [], error: null };
  await saveFleetRecord(table, entry);
  expect(await discoveries(table)).toEqual([entry]);
});

describe('a seal', () => {
  test.for(['chain', 'outbox'])(
    'leaves a chain with a damaged %s row waiting, and loses none of it',
    async (partition) => {
      const fleet = rig();
      for (const chain of ['prod', 'dev']) await fleet.enter(chain, 1, ENTRY);
      await fleet.seal(2);
      await fleet.enter('dev', 3, ENTRY);
      const { write } = fleet;
      fleet.write = (minute) => write(minute, () => Promise.reject(new Error('the bucket is down')));
      await expect(fleet.enter('prod', 3, ENTRY)).rejects.toThrow('the bucket is down');
      const { name, value } = (await fleet.table.list(partition)).at(-1);
      await fleet.table.write([{ partition, name, value: NEWER }]);

      const held = await fleet.seal(4);
      expect(held).toMatchObject({
        digest: { behind: ['prod'], broken: [] },
        unreadable: [expect.stringContaining(name)],
      });
      expect(held.digest.heads).toContainEqual(expect.objectContaining({ chain: 'dev', sequence: 2 }));

      await fleet.table.write([{ partition, name, value }]);
      await write(5);
      expect((await fleet.seal(6)).digest.heads).toContainEqual(
        expect.objectContaining({ chain: 'prod', sequence: 2 }),
      );
    },
  );
});
