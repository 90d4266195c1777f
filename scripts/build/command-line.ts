/** Builds dist/, the command line as it is shipped. */
import { execFileSync } from 'node:child_process';
import { chmod, rm, writeFile } from 'node:fs/promises';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { build, type OutputOptions } from 'rolldown';
import { ALIASES, MAIN_FIELDS, ROOT, zipFunction } from './functions.ts';

export async function bundleCommandLine(dist = join(ROOT, 'dist')): Promise<void> {
  const launcher = join(dist, 'karpwatch.js');
  await rm(dist, { recursive: true, force: true });
  // An audit of files needs only the first file of the program. The AWS and Kubernetes clients are in others.
  await bundle('cli/karpwatch.ts', { dir: join(dist, 'program'), minify: true });
  await bundle('shared/io/logs/files/skim/second-thread.ts', { file: join(dist, 'program/second-thread.js') });
  await bundle('cli/launcher.ts', { file: launcher });
  await chmod(launcher, 0o755);
  await writeFile(join(dist, 'package.json'), '{ "type": "commonjs" }\n');
  cacheCode(launcher);
  // `karpwatch onboard` hands it out.
  await zipFunction('relay', dist);
}

/** Node 20 can cache the code of CommonJS alone, which Rolldown can split and esbuild cannot. */
async function bundle(input: string, output: OutputOptions): Promise<void> {
  await build({
    cwd: ROOT,
    input,
    platform: 'node',
    resolve: { mainFields: MAIN_FIELDS, alias: ALIASES },
    transform: { target: 'node20' },
    output: { format: 'cjs', strict: true, dynamicImportInCjs: false, keepNames: true, ...output },
  });
}

/** Audits an example, so that the cache holds what an audit runs. */
function cacheCode(launcher: string): void {
  const savingCache = "process.on('exit', require(process.argv[1]).saveCodeCache)";
  const audit = ['audit', '--logs', 'karpenter.log', '--config', devNull, '--fail-on', 'never'];
  execFileSync(process.execPath, ['--eval', savingCache, launcher, ...audit], {
    cwd: join(ROOT, 'examples/fleet/payments'),
  });
}
