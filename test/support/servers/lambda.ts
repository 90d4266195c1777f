import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { unzipSync } from 'fflate';
import { programs } from './kubernetes.ts';

/** Runs a function's zip on Node 24, with only the environment that it is given. */
export function startFunction(zip, { handler = 'index.handler', timeout, clock, env, log }) {
  const folder = mkdtempSync(join(tmpdir(), 'karpwatch-lambda-'));
  for (const [name, bytes] of Object.entries(unzipSync(zip))) writeFileSync(join(folder, name), bytes);
  const [file, name] = handler.split('.');
  const child = fork(join(import.meta.dirname, 'lambda-runtime.mjs'), [join(folder, `${file}.mjs`), name], {
    execPath: join(programs.tools, 'node'),
    execArgv: [],
    silent: true,
    env: { ...env, AWS_EC2_METADATA_DISABLED: 'true' },
  });
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => log?.(chunk));
  return {
    async invoke(event) {
      child.send({ event, ahead: clock.ahead, timeout });
      const [{ result, error }] = await once(child, 'message');
      if (error) throw new Error(error);
      return result;
    },
    stop() {
      child.kill();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
