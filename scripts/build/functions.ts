import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { strToU8, type ZipOptions, zipSync } from 'fflate';
import { parse } from 'yaml';
import * as z from 'zod';
import { settingsFor } from '../../infra/stack/settings.ts';
import type { Config } from '../../shared/io/config/schema.ts';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** A fixed date makes equal code an equal zip, which a deploy then skips. The attributes are Unix mode 644. */
const ZIP_ENTRY: ZipOptions = { mtime: new Date(2020, 0, 1), os: 3, attrs: 0o100644 << 16 };

/** What the CommonJS libraries in an ES module bundle still expect. */
const COMMONJS_GLOBALS =
  "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url),__filename=import.meta.filename,__dirname=import.meta.dirname;";

/** The AWS SDK's ES modules shed what is unused, and its CommonJS build does not. */
export const MAIN_FIELDS = ['module', 'main'];
/** The Kubernetes client brings this 290 kB stand-in for the URL class that Node has built in. */
export const ALIASES = { 'whatwg-url': 'node:url' };

/** Each function of serverless.yml has its handler in functions/, under the same name. */
async function functionNames(): Promise<string[]> {
  // The YAML parser would warn of each CloudFormation tag, such as !Ref.
  const service = parse(await readFile(join(ROOT, 'serverless.yml'), 'utf8'), { logLevel: 'error' });
  return Object.keys(z.object({ functions: z.record(z.string(), z.unknown()) }).parse(service).functions);
}

export async function zipFunction(
  name: string,
  folder: string,
  extras: Record<string, Uint8Array> = {},
): Promise<void> {
  const { outputFiles = [] } = await build({
    absWorkingDir: ROOT,
    entryPoints: [`functions/${name}.ts`],
    bundle: true,
    platform: 'node',
    target: 'node24',
    format: 'esm',
    minify: true,
    // Errors are told apart, and logged, by their class names.
    keepNames: true,
    mainFields: MAIN_FIELDS,
    alias: ALIASES,
    banner: { js: COMMONJS_GLOBALS },
    logLevel: 'warning',
    write: false,
  });
  const files = { 'index.mjs': strToU8(outputFiles[0]?.text ?? ''), ...extras };
  await writeFile(join(folder, `${name}.zip`), zipSync(files, ZIP_ENTRY));
}

/** Writes what serverless.yml reads: a zip for each function, and the settings. The relay has a stack of its own. */
export async function bundleStack(config: Config, region: string): Promise<void> {
  const folder = join(ROOT, '.build');
  await mkdir(folder, { recursive: true });
  const extras = { 'config.json': strToU8(JSON.stringify(config)) };
  for (const name of await functionNames()) await zipFunction(name, folder, extras);
  await zipFunction('relay', folder);
  await writeFile(join(folder, 'settings.json'), JSON.stringify(settingsFor(config, region), null, 2));
}
