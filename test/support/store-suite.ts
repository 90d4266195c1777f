import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { drain } from '../../shared/app/delivery/drain.ts';
import { archiveChain } from '../../shared/app/history/write/chains.ts';
import { sha256 } from '../../shared/base/hash.ts';
import { hours, iso, systemClock } from '../../shared/base/time.ts';
import { historyItem } from '../../shared/core/decision/outbox-item.ts';
import { namedCluster } from '../../shared/core/model/cluster.ts';
import { clusterRecords, commit, loadState } from '../../shared/io/store/cluster-records.ts';
import { enqueue, pendingItems } from '../../shared/io/store/outbox.ts';
import { addSilence, listSilences, removeSilence } from '../../shared/io/store/silences.ts';
import { NOW } from './objects.ts';

export const clusterRecordOf = (name, revision) => ({
  revision,
  cluster: namedCluster(name),
  auditedAt: revision,
  reachedCluster: true,
  missedSweeps: 0,
  findings: [],
  sightings: [],
  refutedAt: {},
});

export const silenceOf = (match, overrides) => ({
  id: randomUUID(),
  match,
  reason: 'planned work',
  author: 'local:test',
  createdAt: iso(NOW),
  endsAt: iso(NOW + hours(4)),
  ownerTopic: false,
  ...overrides,
});

const item = (address, position, destination = 'cluster-topic') => ({
  address,
  destination,
  position,
  queuedAt: 0,
  content: { kind: 'check-topic' },
});

const roundOn = (table) => ({ table, clock: systemClock, deadline: Infinity });

/** The tests that every implementation of Table must pass. */
export function testStore(open) {
  test('keeps each cluster apart, even where one name begins another', async () => {
    const [table, name] = [open(), randomUUID()];
    expect((await loadState(table, name)).before).toBeUndefined();
    await commit(table, clusterRecordOf(`${name}-2`, 1), [item(`${name}-2`, 'a')]);
    await commit(table, clusterRecordOf(name, 1), [item(name, 'b'), item(name, 'c', 'fleet-topic')]);
    expect((await loadState(table, name)).before).toEqual(clusterRecordOf(name, 1));
    expect(await pendingItems(table, { address: name, destination: 'cluster-topic' })).toEqual([item(name, 'b')]);
    expect((await clusterRecords.list(table, name)).found).toEqual([
      clusterRecordOf(name, 1),
      clusterRecordOf(`${name}-2`, 1),
    ]);
  });

  test('refuses an audit that another has overtaken, and stores none of its outbox items', async () => {
    const [table, name] = [open(), randomUUID()];
    for (const revision of [1, 2]) {
      await commit(table, clusterRecordOf(name, revision), []);
      for (const items of [[], [item(name, 'late')]])
        await expect(commit(table, clusterRecordOf(name, revision), items)).rejects.toThrow('another audit');
    }
    expect(await pendingItems(table, { address: name, destination: 'cluster-topic' })).toEqual([]);
  });

  test('resumes a delivery at the item that failed', async () => {
    const [table, name] = [open(), randomUUID()];
    await commit(table, clusterRecordOf(name, 1), [item(name, 'b'), item(name, 'a')]);
    await commit(table, clusterRecordOf(name, 2), [item(name, 'c')]);
    const queue = { address: name, destination: 'cluster-topic' };
    const sent = [];
    const failingAt =
      (position) =>
      async ([first]) =>
        first && {
          items: [first],
          async send() {
            if (first.position === position) throw new Error('down');
            sent.push(first.position);
            return [];
          },
        };
    await expect(drain(queue, failingAt('b'), roundOn(table))).rejects.toThrow('down');
    await drain(queue, failingAt(), roundOn(table));
    expect([sent, await pendingItems(table, queue)]).toEqual([['a', 'b', 'c'], []]);
  });

  test('keeps a chain intact when an older entry arrives after a crash in mid-write', async () => {
    const [table, chain] = [open(), randomUUID()];
    const enter = (at) =>
      table.write([enqueue(historyItem(chain, { type: 'configuration', at: iso(at), settings: {} }))]);
    const lines = new Set();
    for (let count = 1; count <= 12; count++) await enter(NOW + count);
    const crashing = async (line) => lines.add(line) && Promise.reject(new Error('crash'));
    await expect(archiveChain(chain, crashing, roundOn(table))).rejects.toThrow('crash');
    await enter(NOW);
    await archiveChain(chain, async (line) => lines.add(line), roundOn(table));

    const all = [...lines];
    expect(all).toHaveLength(13);
    expect(all.map((line) => JSON.parse(line))).toMatchObject(
      all.map((_, index) => ({ sequence: index + 1, previousHash: index ? sha256(all[index - 1]) : null })),
    );
  });

  test('keeps silences until they end or are removed', async () => {
    const table = open();
    const [short, long] = [silenceOf({ rule: 'a' }), silenceOf({ rule: 'b' }, { endsAt: iso(NOW + hours(9)) })];
    for (const silence of [short, long]) await addSilence(table, silence);
    expect((await loadState(table, 'any')).silences).toEqual([short, long]);
    expect(await listSilences(table, NOW + hours(5))).toEqual([long]);
    await removeSilence(table, long.id, { now: NOW, author: 'local:test', reason: null });
    expect(await listSilences(table, NOW)).toEqual([short]);
  });
}
