/** The log skimmer's WebAssembly. It is committed, so that the source runs unbuilt; a test fails when it is stale. */
import { main as compile } from 'assemblyscript/asc';

const FOLDER = 'shared/io/logs/files/skim/wasm';
export const COMPILED_SKIMMER = `${FOLDER}/compiled.json`;

const FLAGS = [
  ...['--optimizeLevel', '3', '--converge', '--enable', 'simd'],
  // It allocates only while it is set up, and never frees.
  ...['--runtime', 'stub'],
  ...['--uncheckedBehavior', 'always', '--noAssert', '--use', 'abort='],
];

export async function compiledSkimmer(): Promise<string> {
  let base64 = '';
  const { error, stderr } = await compile([`${FOLDER}/skimmer.ts`, '--outFile', 'skimmer.wasm', ...FLAGS], {
    writeFile(_name, bytes) {
      base64 = Buffer.from(bytes).toString('base64');
    },
  });
  if (error) throw new Error(`the skimmer does not compile:\n${stderr}`, { cause: error });
  return `${JSON.stringify({ generatedBy: 'npm run generate', base64 }, null, 2)}\n`;
}
