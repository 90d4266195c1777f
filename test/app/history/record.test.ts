import { expect, test } from 'vitest';
import { keyOf } from '../../../shared/app/history/storage/record.ts';
import { archiveAll } from '../../../shared/app/history/write/chains.ts';
import { sha256 } from '../../../shared/base/hash.ts';
import { liveState, timeline } from '../../support/audits.ts';
import { memoryTable } from '../../support/memory-table.ts';
import { controller } from '../../support/objects.ts';

test('a record is one line, written when something changes, and names the one before it', async () => {
  const table = memoryTable();
  const audit = timeline({}, table);
  const lines = [];
  for (const [index, version] of ['1.13.0', '1.13.0', '1.14.1'].entries())
    await audit(index * 5, await liveState(controller(version)));
  await archiveAll(table, async (line) => lines.push(line));
  expect(lines.map((line) => JSON.parse(line))).toMatchObject([
    { sequence: 1, previousHash: null, trigger: { type: 'schedule' }, karpenter: { version: '1.13.0' } },
    { sequence: 2, previousHash: sha256(lines[0]), karpenter: { version: '1.14.1' } },
  ]);
  expect(lines[0]).toMatch(/^[^\n]+\n$/);
  expect(keyOf(lines[1])).toMatch(
    /^history\/records\/dt=2026-12-01\/111122223333_eu-west-1_prod-\w{8}\/0000000002-\w{12}\.json$/,
  );
});
