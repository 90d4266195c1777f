/** `npm run deploy` and `npm run package`: validate the settings, bundle, and hand over to Serverless. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Command, CommanderError } from 'commander';
import { quietenSdk } from '../shared/config/environment.ts';
import { loadConfig } from '../shared/config/file.ts';
import { InputError, messageOf } from '../shared/errors.ts';
import { stackRegion, whoAmI } from '../shared/fleet/caller.ts';
import { oneLine } from '../shared/text.ts';
import { bundleStack, ROOT } from './bundle.ts';
import { checkoutDocsUrl } from './docs-url.ts';
import { nextSteps } from './next-steps.ts';
import { settingsFor } from './settings.ts';

async function serverless(command: 'package' | 'deploy'): Promise<void> {
  const child = spawn(process.execPath, [join(ROOT, 'node_modules/osls/bin/serverless.js'), command], {
    cwd: ROOT,
    stdio: 'inherit',
  });
  const [code] = await once(child, 'exit');
  if (code !== 0) throw new InputError(`serverless ${command} failed; its own message is above`);
}

async function deploy(options: { config?: string; packageOnly?: boolean }): Promise<void> {
  const config = await loadConfig(options.config);
  const region = await stackRegion(config);
  await bundleStack({ docsUrl: checkoutDocsUrl(), ...config }, region);
  await writeFile(join(ROOT, '.build/settings.json'), JSON.stringify(settingsFor(config, region), null, 2));
  if (options.packageOnly) return serverless('package');

  const home = { ...(await whoAmI(region)), region };
  console.error(`Deploying to account ${home.account}, region ${region}.`);
  await serverless('deploy');
  console.log(nextSteps(home, config));
}

quietenSdk();
try {
  await new Command('npm run deploy --')
    .option('--config <file>', 'the settings (default: KARPWATCH_CONFIG, else karpwatch.yml if present)')
    .option('--package-only', 'write the template and zips to .serverless/, and call nothing in AWS')
    .exitOverride()
    .action(deploy)
    .parseAsync();
} catch (error) {
  if (!(error instanceof CommanderError)) console.error(`karpwatch: ${oneLine(messageOf(error))}`);
  process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : 2;
}
