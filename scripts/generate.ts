import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { generatedDocs } from './generated-docs.ts';

for (const [path, content] of Object.entries(await generatedDocs())) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}
