/** `npm run bench [-- NAME...]`: runs each NAME.bench.ts of this folder, in a process of its own so that none warms another. */
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';

const SUFFIX = '.bench.ts';

const known = readdirSync(import.meta.dirname).flatMap((file) =>
  file.endsWith(SUFFIX) ? file.slice(0, -SUFFIX.length) : [],
);
const named = process.argv.slice(2);
const unknown = named.find((name) => !known.includes(name));
if (unknown !== undefined) {
  console.error(`There is no benchmark named ${unknown}. There are: ${known.join(', ')}.`);
  process.exit(2);
}

console.log(`${cpus().length} x ${cpus()[0]?.model}; Node ${process.version}`);
for (const name of named.length > 0 ? named : known) {
  console.log(`\n${name}\n`);
  const file = join(import.meta.dirname, name + SUFFIX);
  const { status } = spawnSync(process.execPath, [...process.execArgv, file], { stdio: 'inherit' });
  if (status !== 0) process.exitCode = 1;
}
