import type * as z from 'zod';
import { describeIssues, InputError } from '../../base/errors.ts';
import { isRecord } from '../../base/json.ts';
import type { Key, Partition, Row, RowChange, Table } from './table.ts';

const SCHEMA_VERSION = 1;

/** A row that is damaged, or that a newer karpwatch wrote. */
export interface Unreadable {
  name?: string;
  /** Names the row, and what is wrong with it. */
  error: string;
}

/** An unreadable row is reported, and does not fail the whole list. */
export interface Listing<T> {
  found: T[];
  unreadable: Unreadable[];
}

export const errorsOf = (...listings: Pick<Listing<unknown>, 'unreadable'>[]): string[] =>
  listings.flatMap(({ unreadable }) => unreadable.map(({ error }) => error));

/** The rows of one partition, all of one schema. */
export interface Documents<T> {
  key(name: string): Key;
  parse(row: Row): T;
  get(table: Table, name: string): Promise<T | undefined>;
  /** For a row that can be rebuilt from scratch. */
  getIfReadable(table: Table, name: string): Promise<T | undefined>;
  list(table: Table, prefix?: string): Promise<Listing<T>>;
  put(name: string, document: T, revision?: number): RowChange;
  remove(name: string): RowChange;
}

export function documents<T extends object>(partition: Partition, schema: z.ZodType<T>): Documents<T> {
  const key = (name: string): Key => ({ partition, name });

  function open({ name, value, place }: Row): Listing<T> {
    const refuse = (why: string): Listing<T> => ({ found: [], unreadable: [{ name, error: `${place} ${why}` }] });
    if (!isRecord(value)) return refuse('is damaged: it is not what karpwatch wrote');
    if (Number(value.schemaVersion) > SCHEMA_VERSION)
      return refuse(`was written by a newer karpwatch (schemaVersion ${value.schemaVersion}); upgrade this one`);
    const { data, error } = schema.safeParse(value);
    return error ? refuse(`is damaged: ${describeIssues(error)}`) : { found: [data], unreadable: [] };
  }

  function parse(row: Row): T {
    const { found, unreadable } = open(row);
    if (!found[0]) throw new InputError(unreadable[0]?.error);
    return found[0];
  }

  return {
    key,
    parse,
    async get(table, name) {
      const [row] = await table.get([key(name)]);
      return row && parse(row);
    },
    async getIfReadable(table, name) {
      const [row] = await table.get([key(name)]);
      return row && open(row).found[0];
    },
    async list(table, prefix) {
      const rows = (await table.list(partition, prefix)).map(open);
      return { found: rows.flatMap(({ found }) => found), unreadable: rows.flatMap(({ unreadable }) => unreadable) };
    },
    put: (name, document, revision) => ({
      ...key(name),
      value: { schemaVersion: SCHEMA_VERSION, ...document },
      revision,
    }),
    remove: (name) => ({ ...key(name), value: undefined }),
  };
}
