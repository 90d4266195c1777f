import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { mkdir, rename, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { codeOf } from '../../../base/errors.ts';
import { fileError } from '../../../io/files/paths.ts';
import type { ObjectStore, Stored } from './object-store.ts';

/** Blocking calls read small files several times as fast as the thread pool does. */
function ifPresent<T>(path: string, read: (path: string) => T): T | undefined {
  try {
    return read(path);
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    throw fileError('read', path, error);
  }
}

/** `folder` is what keys call `history/`. Writers must hold a lock. */
export function folderStore(folder: string): ObjectStore {
  const pathOf = (key: string): string => join(folder, key.slice('history/'.length));

  function* walk(prefix: string, from: string): Generator<Stored> {
    const keys = (ifPresent(pathOf(prefix), (path) => readdirSync(path, { withFileTypes: true })) ?? [])
      // A file manager's metadata and interrupted writes are hidden files, which Athena ignores too.
      .filter(({ name }) => !name.startsWith('.'))
      .map((entry) => `${prefix}${entry.name}${entry.isDirectory() ? '/' : ''}`);
    for (const key of keys.sort()) {
      if (key < from && !from.startsWith(key)) continue;
      if (key.endsWith('/')) yield* walk(key, from);
      else yield { key };
    }
  }

  return {
    place: folder,

    async *list(prefix, from = '') {
      yield* walk(prefix, from);
    },

    read: async ({ key }) => ifPresent(pathOf(key), (path) => readFileSync(path)),

    async create(key, line) {
      const path = pathOf(key);
      if (existsSync(path)) return false;
      const draft = join(dirname(path), `.${randomUUID()}`);
      try {
        await mkdir(dirname(path), { recursive: true });
        await writeFile(draft, line, { flush: true });
        await rename(draft, path);
        return true;
      } catch (error) {
        throw fileError('write', path, error);
      }
    },
  };
}
