import { expect, test } from 'vitest';
import { digestKey } from '../../../shared/app/history/storage/digest.ts';
import { keyOf, link } from '../../../shared/app/history/storage/record.ts';
import { sealChains } from '../../../shared/app/history/write/chains.ts';
import { lastSealed } from '../../../shared/app/history/write/seal.ts';
import { sha256 } from '../../../shared/base/hash.ts';
import { historyItem } from '../../../shared/core/decision/outbox-item.ts';
import { enqueue } from '../../../shared/io/store/outbox.ts';
import { memoryTable } from '../../support/memory-table.ts';
import { violations } from '../../support/published-schemas.ts';
import { rig, stamp, time } from './rig.ts';

const ENTRY = { type: 'configuration', settings: {} };

/** Two records of `prod` that are sealed, and two that are not. */
async function started(options) {
  const fleet = rig(options);
  for (const minute of [1, 2, 61, 62]) {
    await fleet.enter('prod', minute, ENTRY);
    if (minute === 2) await fleet.seal(60);
  }
  return fleet;
}

const sealedTo = ({ digest }) => Object.fromEntries(digest.heads.map(({ chain, sequence }) => [chain, sequence]));
const problemsOf = async (fleet) => (await fleet.verify()).verification.problems;

function countReads({ objectStore }) {
  const [keys, { read }] = [[], objectStore];
  objectStore.read = (stored) => keys.push(stored.key) && read(stored);
  return keys;
}

test('a digest names every head and the digest before, and reads only what is new', async () => {
  const fleet = await started();
  await fleet.enter('quiet', 63, ENTRY);
  await fleet.seal(120);
  await fleet.enter('prod', 121, ENTRY);
  const reads = countReads(fleet);
  const sealed = await fleet.seal(180);
  expect(sealedTo(sealed)).toEqual({ prod: 5, quiet: 1 });
  expect(sealed.digest.previous.sequence).toBe(2);
  expect(reads).toEqual([digestKey(2), fleet.records().at(-1).key]);
  expect(violations('history-digest', JSON.parse(fleet.objectStore.files.get(digestKey(3))))).toEqual([]);
});

test('with 1,000 chains, what is signed is still one hash', async () => {
  const fleet = rig();
  await Promise.all(
    Array.from({ length: 1000 }, (_, index) =>
      fleet.table.write([enqueue(historyItem(`c${index}`, { ...ENTRY, at: stamp(0) }))]),
    ),
  );
  await fleet.write(0);
  const lengths = [];
  const signer = { ...fleet.signer, sign: (message) => lengths.push(message.length) && fleet.signer.sign(message) };
  expect((await fleet.seal(1, { signer })).digest.heads).toHaveLength(1000);
  expect(lengths).toEqual([64]);
});

test.for([
  ['deleted', (files, key) => files.delete(key), 'it was missing'],
  [
    'altered',
    (files, key) => files.set(key, files.get(key).replace('{}', '{"a":1}')),
    'it was not what had been written',
  ],
])('a chain with a record %s is refused, and resumes from its seal', async ([, tamper, reason]) => {
  const fleet = await started();
  const { key } = fleet.records()[2];
  tamper(fleet.objectStore.files, key);
  const refused = await fleet.seal(120);
  expect([sealedTo(refused), refused.digest.broken]).toEqual([{ prod: 2 }, [{ chain: 'prod', key, reason }]]);

  await fleet.enter('prod', 121, ENTRY);
  const resumed = await fleet.seal(180);
  expect([sealedTo(resumed), resumed.digest.broken]).toEqual([{ prod: 3 }, []]);
  expect(await problemsOf(fleet)).toContainEqual(expect.objectContaining({ kind: 'broken', key }));
});

test('a record that only the bucket knows of is never sealed', async () => {
  const fleet = await started();
  const last = fleet.records().at(-1);
  const head = { sequence: 4, hash: sha256(fleet.objectStore.files.get(last.key)), day: '2026-12-01' };
  const { line } = link('prod', { ...ENTRY, at: stamp(63) }, head, time(63));
  fleet.objectStore.files.set(keyOf(line), line);
  expect(sealedTo(await fleet.seal(120))).toEqual({ prod: 4 });
  expect(await problemsOf(fleet)).toMatchObject([{ kind: 'forged', key: keyOf(line) }]);
});

test('a chain that is rewritten in both the table and the bucket is refused', async () => {
  const [fleet, forger] = [await started(), rig()];
  for (const minute of [3, 4, 5, 6, 7]) await forger.enter('prod', minute, ENTRY);
  for (const [key, line] of forger.objectStore.files) fleet.objectStore.files.set(key, line);
  fleet.table = forger.table;
  const sealed = await fleet.seal(120);
  expect(sealedTo(sealed)).toEqual({ prod: 2 });
  expect(sealed.digest.broken).toMatchObject([{ reason: 'it did not follow from the sealed records' }]);
});

test('after a crash in mid-write, what was written is sealed, and the rest is not reported, however late', async () => {
  const fleet = await started();
  await fleet.table.write([enqueue(historyItem('prod', { ...ENTRY, at: stamp(63) }))]);
  await expect(fleet.write(63, () => Promise.reject(new Error('crash')))).rejects.toThrow('crash');
  const sealed = await fleet.seal(300);
  expect([sealedTo(sealed), sealed.digest.behind, sealed.digest.broken]).toEqual([{ prod: 4 }, ['prod'], []]);

  await fleet.write(301);
  expect((await fleet.verify()).verification).toMatchObject({ problems: [], unsealed: [{ sequences: { first: 5 } }] });
  expect(sealedTo(await fleet.seal(360))).toEqual({ prod: 5 });
});

test('a backlog that outlasts the deadline is finished by later digests', async () => {
  const fleet = rig();
  for (let index = 0; index < 100; index++) for (const minute of [1, 2]) await fleet.enter(`c${index}`, minute, ENTRY);
  const reads = countReads(fleet);
  const clock = { now: () => time(60) + reads.length };
  const first = await fleet.seal(60, { clock, deadline: time(60) + 120 });
  expect(first.digest.heads.length).toBeGreaterThan(0);
  expect(first.unreached).toHaveLength(100 - first.digest.heads.length);
  expect(first.unreached.length).toBeGreaterThan(0);
  expect(await problemsOf(fleet)).toEqual([]);

  for (const { chain } of first.digest.heads) await fleet.enter(chain, 61, ENTRY);
  reads.length = 0;
  expect((await fleet.seal(120)).digest.heads).toHaveLength(100);
  expect(reads[1]).toContain(`/${first.unreached.toSorted()[0]}-`);
});

test('of two sealers at once, one writes the digest', async () => {
  const fleet = await started();
  const sealed = await lastSealed(fleet.objectStore, fleet.signer.publicKey);
  const sealing = { ...fleet, clock: { now: () => time(120) }, deadline: Infinity, maxPartial: 0 };
  const results = await Promise.all([1, 2].map(() => sealChains(fleet.table, sealed, sealing)));
  expect(results.filter(Boolean)).toHaveLength(1);
  expect(await problemsOf(fleet)).toEqual([]);
});

test('a forged digest is skipped, and none of its heads is trusted', async () => {
  const fleet = await started();
  const forged = fleet.objectStore.files
    .get(digestKey(1))
    .replace('"sequence":1', '"sequence":2')
    .replace('"prod"', '"ghost"');
  fleet.objectStore.files.set(digestKey(2), forged);
  expect((await lastSealed(fleet.objectStore, fleet.signer.publicKey)).impostors).toEqual([digestKey(2)]);
  const sealed = await fleet.seal(120);
  expect([sealedTo(sealed), sealed.digest]).toMatchObject([{ prod: 4 }, { sequence: 3, previous: { sequence: 1 } }]);
  expect(await problemsOf(fleet)).toMatchObject([{ kind: 'altered', key: digestKey(2) }]);
});

test('a chain that the table has lost resumes from its seal', async () => {
  const fleet = await started();
  await fleet.seal(120);
  fleet.table = memoryTable();
  await fleet.seal(180);
  await fleet.enter('prod', 181, ENTRY);
  expect(sealedTo(await fleet.seal(240))).toEqual({ prod: 5 });
  expect(await problemsOf(fleet)).toEqual([]);
});

test('partial digests list only the changed chains, between full ones', async () => {
  const fleet = rig({ maxPartial: 2 });
  const named = [];
  for (const [minute, chain] of [...'abcde'].entries()) {
    await fleet.enter(chain, minute, ENTRY);
    named.push(Object.keys(sealedTo(await fleet.seal(minute))).join(''));
  }
  expect(named).toEqual(['a', 'b', 'c', 'abcd', 'e']);
});
