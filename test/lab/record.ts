/** `npm run record`: plays stories side by side, each in network and mount namespaces of its own. */
import { mkdtempSync, openSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Command } from 'commander';
import pMap from 'p-map';
import { seconds } from '../../shared/base/time.ts';
import { installPrograms } from '../support/servers/install.ts';
import { runInNamespaces } from './isolation.ts';
import { LAB_ENVIRONMENTS } from './programs.ts';
import { controllerOf } from './releases.ts';
import { chosenStories, loadStory } from './stories.ts';

/** Starting a control plane takes far more CPU than running one. */
const BETWEEN_STARTS = seconds(30);
let lastStart = Promise.resolve();

async function record(name) {
  const turn = lastStart;
  lastStart = turn.then(() => sleep(BETWEEN_STARTS));
  await turn;

  const folder = mkdtempSync(join(tmpdir(), `karpwatch-${name}-`));
  const output = openSync(join(folder, 'output.log'), 'w');
  console.log(`${name}: started. Its output and its recording so far are in ${folder}`);
  const script = [process.execPath, '--import', 'tsx', join(import.meta.dirname, 'record-one.ts')];
  const exitCode = await runInNamespaces([...script, name, join(folder, 'recording')], ['ignore', output, output]);
  console.log(exitCode === 0 ? `${name}: recorded` : `${name}: failed. See ${join(folder, 'output.log')}`);
  if (exitCode === 0) rmSync(folder, { recursive: true });
  else process.exitCode = 1;
}

const program = new Command('npm run record --')
  .argument('[stories...]', 'the stories to record; all by default')
  .option('--jobs <count>', 'how many play at once', Number, 6)
  .action(async (names, { jobs }) => {
    const stories = chosenStories(names);
    for (const name of stories) controllerOf((await loadStory(name)).release);
    installPrograms(LAB_ENVIRONMENTS);
    await pMap(stories, record, { concurrency: jobs });
  });
await program.parseAsync().catch((error) => program.error(error.message, { exitCode: 2 }));
