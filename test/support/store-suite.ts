import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { drain } from '../../shared/delivery/drain.ts';
import { namedCluster } from '../../shared/snapshot/cluster.ts';

export const memoryOf = (name, revision) => ({
  schemaVersion: 1,
  revision,
  cluster: namedCluster(name),
  auditedAt: revision,
  reachedCluster: true,
  missedSweeps: 0,
  findings: [],
  sightings: [],
  refutedAt: {},
});

const letter = (clusterId, position, destination = 'slack') => ({ clusterId, destination, position, body: position });

/** What every Store must do. */
export function testStore(open) {
  test('keeps each cluster apart, even where one name begins another', async () => {
    const [store, name] = [open(), randomUUID()];
    expect(await store.load(name)).toBeUndefined();
    await store.commit(memoryOf(`${name}-2`, 1), [letter(`${name}-2`, 'a')]);
    await store.commit(memoryOf(name, 1), [letter(name, 'b'), letter(name, 'c', 'history')]);
    expect(await store.load(name)).toEqual(memoryOf(name, 1));
    expect(await store.owed({ clusterId: name, destination: 'slack' })).toEqual([letter(name, 'b')]);
  });

  test('refuses an audit that another has overtaken, and keeps none of its letters', async () => {
    const [store, name] = [open(), randomUUID()];
    for (const revision of [1, 2]) {
      await store.commit(memoryOf(name, revision), []);
      await expect(store.commit(memoryOf(name, revision), [letter(name, 'late')])).rejects.toThrow('another audit');
    }
    expect(await store.owed({ clusterId: name, destination: 'slack' })).toEqual([]);
  });

  test('resumes a delivery at the letter that failed', async () => {
    const [store, name] = [open(), randomUUID()];
    await store.commit(memoryOf(name, 1), [letter(name, 'a'), letter(name, 'b')]);
    await store.commit(memoryOf(name, 2), [letter(name, 'c')]);
    const mailbox = { clusterId: name, destination: 'slack' };
    const sent = [];
    await expect(
      drain(store, mailbox, async ({ body }) => (body === 'b' ? Promise.reject(new Error('down')) : sent.push(body))),
    ).rejects.toThrow('down');
    await drain(store, mailbox, async ({ body }) => sent.push(body));
    expect([sent, await store.owed(mailbox)]).toEqual([['a', 'b', 'c'], []]);
  });
}
