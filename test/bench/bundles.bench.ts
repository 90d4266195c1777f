/** Each function's bundle: its size, and how long Node 24 takes to load it. */
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { unzipSync } from 'fflate';
import { installPrograms } from '../support/servers/install.ts';
import { bestTimes, scratchFolder, show } from './measure.ts';
import { packagedTemplate } from './simulation/fleet.ts';

const { Resources } = packagedTemplate();
for (const name of Object.keys(Resources.SweepLambdaFunction.Properties.Environment.Variables))
  process.env[name] = 'unused';
process.env.AWS_REGION = 'us-east-1';

const [node, folder] = [join(installPrograms().tools, 'node'), scratchFolder()];
writeFileSync(join(folder, 'empty.mjs'), 'export const handler = async () => {};');
const commands = { 'an empty handler': [node, join(folder, 'empty.mjs')] };

for (const zip of readdirSync('.build').filter((file) => file.endsWith('.zip'))) {
  const [name, files] = [zip.replace('.zip', ''), unzipSync(readFileSync(join('.build', zip)))];
  mkdirSync(join(folder, name));
  for (const [file, bytes] of Object.entries(files)) writeFileSync(join(folder, name, file), bytes);
  commands[name] = [node, join(folder, name, 'index.mjs')];
  show(`size of ${name}, unzipped`, files['index.mjs'].length / 1000, 'kB', 2000);
}
for (const [name, time] of Object.entries(bestTimes(commands, 5))) show(`load of ${name}`, time, 'ms');
