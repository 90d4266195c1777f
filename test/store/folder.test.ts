import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderStore } from '../../shared/store/folder.ts';
import { folderWith } from '../support/command-line.ts';
import { memoryOf, testStore } from '../support/store-suite.ts';

testStore(() => folderStore(folderWith()));

test('of audits that commit at once, one wins', async () => {
  const folder = folderWith();
  const results = await Promise.allSettled([1, 2, 3].map(() => folderStore(folder).commit(memoryOf('prod', 1), [])));
  expect(results.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected', 'rejected']);
});

test.for([
  ['{"schemaVersion":1,', 'is damaged'],
  ['{"schemaVersion":2}', 'newer karpwatch'],
])('the state %s is refused and left as it is', async ([content, message]) => {
  const folder = folderWith();
  const store = folderStore(folder);
  await store.commit(memoryOf('../escape', 1), []);
  const path = join(folder, 'state', readdirSync(join(folder, 'state'))[0]);
  writeFileSync(path, content);
  await expect(store.commit(memoryOf('../escape', 1), [])).rejects.toThrow(message);
  expect(readFileSync(path, 'utf8')).toBe(content);
});
