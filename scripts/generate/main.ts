import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { COMPILED_SKIMMER, compiledSkimmer } from '../compiled-skimmer.ts';
import { generatedDocs } from './docs.ts';

const files = { ...(await generatedDocs()), [COMPILED_SKIMMER]: await compiledSkimmer() };
for (const [path, content] of Object.entries(files)) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}
