/** Saves a plan's files, and the shipped ones that they refer to, so that the folder works on any machine. */
import { existsSync } from 'node:fs';
import { mkdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { InputError } from '../../base/errors.ts';
import { fileError } from '../../io/files/paths.ts';
import type { Onboarding } from './plan.ts';
import { readShipped, shippedFor } from './shipped.ts';

/** Returns the files' names. */
export async function saveOnboarding(onboarding: Onboarding, folder: string, force: boolean): Promise<string[]> {
  const files = new Map<string, Buffer>(onboarding.files.map(({ name, content }) => [name, Buffer.from(content)]));
  for (const name of shippedFor(onboarding)) if (!files.has(name)) files.set(name, await readShipped(name));

  // Applying one cluster's Terraform in place of another's would take the other's access away.
  for (const [name, content] of force ? [] : files) {
    const path = join(folder, name);
    if (existsSync(path) && !content.equals(await attempt('read', path, readFile(path))))
      throw new InputError(`${path} exists and differs; pass --force to replace it, or name another folder`);
  }
  await attempt('create', folder, mkdir(folder, { recursive: true }));
  for (const [name, content] of files)
    await attempt('write', join(folder, name), writeFileAtomic(join(folder, name), content));
  return [...files.keys()];
}

const attempt = <T>(action: string, path: string, work: Promise<T>): Promise<T> =>
  work.catch((error) => Promise.reject(fileError(action, path, error)));
