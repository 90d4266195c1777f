import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { codeOf, InputError, messageOf } from '../../base/errors.ts';

const FILE_ERRORS: Record<string, string> = {
  ENOENT: 'no such file or folder',
  EACCES: 'permission denied',
  EISDIR: 'it is a folder',
  ENOTDIR: 'part of the path is not a folder',
  EEXIST: 'a file of that name is in the way',
};

export const fileError = (action: string, path: string, cause: unknown): InputError =>
  new InputError(`cannot ${action} ${path}: ${FILE_ERRORS[codeOf(cause) ?? ''] ?? messageOf(cause)}`, { cause });

/** The file at `path`, whatever its name, or the files in that folder and its subfolders that `wanted` matches. */
export async function filesAt(path: string, wanted: RegExp, description: string): Promise<string[]> {
  let files: string[];
  try {
    if (!(await stat(path)).isDirectory()) return [path];
    files = await filesBelow(path);
  } catch (error) {
    throw fileError('read', path, error);
  }
  const matching = files.filter((file) => wanted.test(file)).sort();
  if (matching.length === 0) throw new InputError(`${path} contains no ${description}`);
  return matching;
}

async function filesBelow(folder: string): Promise<string[]> {
  const entries = (await readdir(folder, { withFileTypes: true })).filter(({ name }) => !name.startsWith('.'));
  const nested = entries.map((entry) => {
    const path = join(folder, entry.name);
    return entry.isDirectory() ? filesBelow(path) : [path];
  });
  return (await Promise.all(nested)).flat();
}
