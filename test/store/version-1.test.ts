/** version-1/ holds a row of every kind, and a dump, as the first release wrote them. Never write it anew. */
import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { chains } from '../../shared/delivery/chains.ts';
import { boards } from '../../shared/delivery/slack/board.ts';
import { folderTable } from '../../shared/store/folder.ts';
import { memories } from '../../shared/store/memory.ts';
import { notes } from '../../shared/store/notes.ts';
import { letters } from '../../shared/store/outbox.ts';
import { setbacks } from '../../shared/store/setbacks.ts';
import { silenceLists } from '../../shared/store/silences.ts';
import { auditJson } from '../support/command-line.ts';

const FOLDER = 'test/store/version-1';
const KINDS = {
  chain: chains,
  cluster: memories,
  fleet: notes,
  outbox: letters,
  setback: setbacks,
  silences: silenceLists,
  slack: boards,
};

test.for(readdirSync(`${FOLDER}/state`))('the rows of the partition %s open with every field', async (partition) => {
  const rows = await folderTable(FOLDER).list(partition);
  expect(rows).not.toEqual([]);
  for (const row of rows) expect({ schemaVersion: 1, ...KINDS[partition].parse(row) }).toMatchObject(row.value);
});

test('a dump is audited as it was', async () => {
  expect(await auditJson('--snapshot', `${FOLDER}/snapshot.json`)).toMatchObject({
    karpenter: { version: '1.0.8' },
    findings: [{ rule: 'webhook-stale-admission' }],
  });
});
