import { mkdirSync, readdirSync, readFileSync, rmdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { slugOf } from '../../../shared/core/model/cluster.ts';
import { commit, loadState } from '../../../shared/io/store/cluster-records.ts';
import { folderTable } from '../../../shared/io/store/folder.ts';
import { folderWith } from '../../support/command-line.ts';
import { memoryTable } from '../../support/memory-table.ts';
import { clusterRecordOf, testStore } from '../../support/store-suite.ts';

describe('a folder', () => testStore(() => folderTable(folderWith())));
describe('the table of the model test', () => testStore(memoryTable));

test('of audits that commit at once, one wins', async () => {
  const folder = folderWith();
  const results = await Promise.allSettled(
    [1, 2, 3].map(() => commit(folderTable(folder), clusterRecordOf('prod', 1), [])),
  );
  expect(results.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected', 'rejected']);
});

test('a write that stops half way is finished by the next reader', async () => {
  const folder = folderWith();
  const obstacle = join(folder, 'state', 'outbox', `${slugOf('b')}.json`);
  mkdirSync(obstacle, { recursive: true });
  const changes = ['a', 'b'].map((name) => ({ partition: 'outbox', name, value: { name } }));
  await expect(folderTable(folder).write(changes)).rejects.toThrow('cannot write');
  rmdirSync(obstacle);
  expect(await folderTable(folder).list('outbox')).toMatchObject([{ value: { name: 'a' } }, { value: { name: 'b' } }]);
});

test.for([
  ['{"name":"x",', 'is damaged'],
  ['{"name":"x","value":{"schemaVersion":1}}', 'is damaged: revision'],
  ['{"name":"x","value":{"schemaVersion":2}}', 'newer karpwatch'],
])('the state %s is refused and left as it is', async ([content, message]) => {
  const folder = folderWith();
  const table = folderTable(folder);
  await commit(table, clusterRecordOf('../escape', 1), []);
  const path = join(folder, 'state/cluster', readdirSync(join(folder, 'state/cluster'))[0]);
  writeFileSync(path, content);
  await expect(loadState(table, '../escape')).rejects.toThrow(message);
  expect(readFileSync(path, 'utf8')).toBe(content);
});
