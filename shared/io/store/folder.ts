import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { lock } from 'proper-lockfile';
import writeFileAtomic from 'write-file-atomic';
import * as z from 'zod';
import { codeOf, InputError } from '../../base/errors.ts';
import { parseJson } from '../../base/json.ts';
import { slugOf } from '../../core/model/cluster.ts';
import { fileError } from '../files/paths.ts';
import { Conflict, type Key, mayStartWith, type Row, type RowChange, type Table } from './table.ts';

const fileSchema = z.object({ name: z.string(), revision: z.int().optional(), value: z.unknown() });
/** Relative paths, each with its new content, or null to delete it. */
const journalSchema = z.array(z.tuple([z.string().regex(/^\w+\/[\w-]+\.json$/), z.string().nullable()]));

/** Enough to outlast the ten seconds after which a dead process's lock counts as stale. */
const LOCK_RETRIES = { retries: 60, minTimeout: 20, maxTimeout: 500, randomize: true };

const fileOf = ({ partition, name }: Key): string => `${partition}/${slugOf(name)}.json`;

const readText = (path: string): Promise<string | undefined> =>
  readFile(path, 'utf8').catch((error) => {
    if (codeOf(error) === 'ENOENT') return undefined;
    throw fileError('read', path, error);
  });

async function readAs<T>(schema: z.ZodType<T>, path: string): Promise<T | undefined> {
  const text = await readText(path);
  if (text === undefined) return undefined;
  const content = schema.safeParse(parseJson(text));
  if (!content.success) throw new InputError(`${path} is damaged: it is not a file that karpwatch wrote`);
  return content.data;
}

/** A file for each row. A write goes to a journal first, which the next caller completes if this one dies. */
export function folderTable(root: string): Table {
  const folder = join(root, 'state');
  const journal = join(folder, 'journal.json');

  async function apply(steps: z.infer<typeof journalSchema>): Promise<void> {
    for (const [file, content] of steps) {
      const path = join(folder, file);
      await mkdir(dirname(path), { recursive: true });
      await (content === null ? rm(path, { force: true }) : writeFileAtomic(path, content));
    }
    await rm(journal, { force: true });
  }

  async function exclusively(work?: () => Promise<void>): Promise<void> {
    try {
      await mkdir(folder, { recursive: true });
      const unlock = await lock(journal, { realpath: false, retries: LOCK_RETRIES });
      try {
        await apply((await readAs(journalSchema, journal)) ?? []);
        await work?.();
      } finally {
        await unlock();
      }
    } catch (error) {
      throw error instanceof InputError ? error : fileError('write to', root, error);
    }
  }

  /** A reader takes the lock only to finish a write, so that a read-only copy can be read. */
  const settled = async (): Promise<void> => (existsSync(journal) ? exclusively() : undefined);

  async function checkRevision({ revision, ...key }: RowChange): Promise<void> {
    if (revision === undefined) return;
    const stored = await readAs(fileSchema, join(folder, fileOf(key)));
    if (revision !== (stored?.revision ?? 0) + 1) throw new Conflict(key);
  }

  async function read(file: string): Promise<Row | undefined> {
    const place = join(folder, file);
    const text = await readText(place);
    if (text === undefined) return undefined;
    const { name, value } = fileSchema.safeParse(parseJson(text)).data ?? {};
    return { name, value, place };
  }

  return {
    async get(keys) {
      await settled();
      return Promise.all(keys.map((key) => read(fileOf(key))));
    },

    async list(partition, prefix = '') {
      await settled();
      const path = join(folder, partition);
      const files = await readdir(path).catch((error) => {
        if (codeOf(error) === 'ENOENT') return [];
        throw fileError('read', path, error);
      });
      const rows = [];
      for (const file of files.filter((name) => /^[\w-]+\.json$/.test(name))) {
        const row = await read(join(partition, file));
        if (row && mayStartWith(row, prefix)) rows.push(row);
      }
      return rows.sort((a, b) => ((a.name ?? '') < (b.name ?? '') ? -1 : 1));
    },

    write: (changes) =>
      exclusively(async () => {
        await Promise.all(changes.map(checkRevision));
        const steps = changes.map(({ value, revision, ...key }): [string, string | null] => [
          fileOf(key),
          value ? `${JSON.stringify({ name: key.name, revision, value }, null, 2)}\n` : null,
        ]);
        if (steps.length > 1) await writeFileAtomic(journal, JSON.stringify(steps));
        await apply(steps);
      }),
  };
}
