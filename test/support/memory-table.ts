import { Conflict, MAX_CHANGES } from '../../shared/io/store/table.ts';

/** A table for tests that run thousands of audits. It passes the same suite as the real ones. */
export function memoryTable() {
  const partitions = new Map();
  const rowsOf = (partition) => partitions.get(partition) ?? partitions.set(partition, new Map()).get(partition);
  return {
    get: async (keys) => keys.map(({ partition, name }) => rowsOf(partition).get(name)),

    list: async (partition, prefix = '') =>
      [...rowsOf(partition).keys()]
        .filter((name) => name.startsWith(prefix))
        .sort()
        .map((name) => rowsOf(partition).get(name)),

    async write(changes) {
      if (changes.length > MAX_CHANGES) throw new Error('too many changes for one transaction');
      if (new Set(changes.map(({ partition, name }) => `${partition} ${name}`)).size < changes.length)
        throw new Error('a transaction may touch an item only once');
      for (const { revision, ...key } of changes) {
        if (revision && revision !== (rowsOf(key.partition).get(key.name)?.revision ?? 0) + 1) throw new Conflict(key);
      }
      for (const { partition, name, value, revision } of changes) {
        if (value) rowsOf(partition).set(name, { name, value, revision, place: name });
        else rowsOf(partition).delete(name);
      }
    },
  };
}
