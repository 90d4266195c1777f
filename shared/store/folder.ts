import { mkdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { lock } from 'proper-lockfile';
import writeFileAtomic from 'write-file-atomic';
import * as z from 'zod';
import { codeOf, InputError } from '../errors.ts';
import { fileError } from '../files/paths.ts';
import { slugOf } from '../snapshot/cluster.ts';
import { parseJson } from '../text.ts';
import { Conflict, type Letter, letterSchema, type Memory, parseMemory, type Store } from './store.ts';

const fileSchema = z.looseObject({ outbox: z.array(letterSchema) });

interface Contents {
  memory: Memory;
  outbox: Letter[];
}

/** Keeps each cluster's memory and outbox in one file, so that a rename commits both. */
export function folderStore(root: string): Store {
  const folder = join(root, 'state');
  const pathOf = (clusterId: string): string => join(folder, `${slugOf(clusterId)}.json`);

  async function readContents(clusterId: string): Promise<Contents | undefined> {
    const path = pathOf(clusterId);
    const text = await readFile(path, 'utf8').catch((error) => {
      if (codeOf(error) !== 'ENOENT') throw fileError('read', path, error);
    });
    if (text === undefined) return undefined;
    const stored = parseJson(text);
    const memory = parseMemory(stored, path);
    const file = fileSchema.safeParse(stored);
    if (!file.success) throw new InputError(`${path} is damaged: its outbox cannot be read`);
    return { memory, outbox: file.data.outbox };
  }

  async function update(
    clusterId: string,
    change: (before: Contents | undefined) => Contents | undefined,
  ): Promise<void> {
    const path = pathOf(clusterId);
    const unlock = await mkdir(folder, { recursive: true })
      .then(() => lock(path, { realpath: false, retries: { retries: 20, minTimeout: 20, maxTimeout: 1000 } }))
      .catch((error) => Promise.reject(fileError('write to', root, error)));
    try {
      const after = change(await readContents(clusterId));
      if (after) await writeFileAtomic(path, `${JSON.stringify({ ...after.memory, outbox: after.outbox }, null, 2)}\n`);
    } finally {
      await unlock();
    }
  }

  return {
    load: async (clusterId) => (await readContents(clusterId))?.memory,

    commit: (memory, letters) =>
      update(memory.cluster.id, (before) => {
        if (memory.revision !== (before?.memory.revision ?? 0) + 1) throw new Conflict(memory.cluster.id);
        return { memory, outbox: [...(before?.outbox ?? []), ...letters] };
      }),

    owed: async ({ clusterId, destination }) =>
      (await readContents(clusterId))?.outbox.filter((letter) => letter.destination === destination) ?? [],

    markSent: ({ clusterId, destination, position }) =>
      update(
        clusterId,
        (before) =>
          before && {
            ...before,
            outbox: before.outbox.filter(
              (letter) => letter.destination !== destination || letter.position !== position,
            ),
          },
      ),
  };
}
