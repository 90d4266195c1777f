import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { fileError } from '../files/paths.ts';
import { type Archive, keyOf } from './record.ts';

export function folderArchive(root: string): Archive {
  return async (line) => {
    const path = join(root, keyOf(line));
    if (existsSync(path)) return;
    try {
      await mkdir(dirname(path), { recursive: true });
      await writeFileAtomic(path, line);
    } catch (error) {
      throw fileError('write', path, error);
    }
  };
}
