/** version-1/ contains a row of every kind, and a dump, as the first release wrote them. Never regenerate it. */
import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { threadStates } from '../../../shared/app/delivery/slack/thread-state.ts';
import { chains } from '../../../shared/app/history/write/chains.ts';
import { clusterRecords } from '../../../shared/io/store/cluster-records.ts';
import { fleetRecords } from '../../../shared/io/store/fleet-records.ts';
import { folderTable } from '../../../shared/io/store/folder.ts';
import { outboxItems } from '../../../shared/io/store/outbox.ts';
import { retryStates } from '../../../shared/io/store/retry-states.ts';
import { silenceLists } from '../../../shared/io/store/silences.ts';
import { auditJson } from '../../support/command-line.ts';

const FOLDER = 'test/io/store/version-1';
const KINDS = {
  chain: chains,
  cluster: clusterRecords,
  fleet: fleetRecords,
  outbox: outboxItems,
  setback: retryStates,
  silences: silenceLists,
  slack: threadStates,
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
