import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { CATALOG, catalogSource } from './catalog.ts';

// The rest is written from the rules, so it loads only once the catalog is current.
writeFileSync(CATALOG, catalogSource());
const [{ generatedDocs }, { LOG_ALARM, logAlarmTemplate }] = [
  await import('./docs.ts'),
  await import('./log-alarm.ts'),
];

const files = {
  ...(await generatedDocs()),
  [LOG_ALARM]: logAlarmTemplate(),
};
for (const [path, content] of Object.entries(files)) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}
