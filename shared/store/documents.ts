import type * as z from 'zod';
import { describeIssues, InputError } from '../errors.ts';
import { isRecord } from '../text.ts';
import type { Change, Key, Partition, Row, Table } from './table.ts';

const SCHEMA_VERSION = 1;

/** The rows of one partition, all of one schema. */
export interface Documents<T> {
  key(name: string): Key;
  parse(row: Row): T;
  get(table: Table, name: string): Promise<T | undefined>;
  list(table: Table, prefix?: string): Promise<T[]>;
  put(name: string, document: T, revision?: number): Change;
  remove(name: string): Change;
}

export function documents<T extends object>(partition: Partition, schema: z.ZodType<T>): Documents<T> {
  const key = (name: string): Key => ({ partition, name });

  function parse({ value, place }: Row): T {
    const version = isRecord(value) ? Number(value.schemaVersion) : undefined;
    if (version && version > SCHEMA_VERSION) {
      throw new InputError(`${place} was written by a newer karpwatch (schemaVersion ${version}); upgrade this one`);
    }
    const document = schema.safeParse(value);
    if (!document.success) throw new InputError(`${place} is damaged: ${describeIssues(document.error)}`);
    return document.data;
  }

  return {
    key,
    parse,
    async get(table, name) {
      const [row] = await table.get([key(name)]);
      return row && parse(row);
    },
    list: async (table, prefix) => (await table.list(partition, prefix)).map(parse),
    put: (name, document, revision) => ({
      ...key(name),
      value: { schemaVersion: SCHEMA_VERSION, ...document },
      revision,
    }),
    remove: (name) => ({ ...key(name), value: undefined }),
  };
}
