import { execFile, spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

export async function listen(server, host = '127.0.0.1', port = 0) {
  await once(server.listen(port, host), 'listening');
  return {
    port: server.address().port,
    async stop() {
      server.closeAllConnections();
      await once(server.close(), 'close');
    },
  };
}

/** An HTTP server on loopback. `answer` returns `{ status, headers, body }`, or nothing to leave the caller hanging. */
export async function serve(answer) {
  const server = http.createServer(async (request, response) => {
    const reply = await answer(request, await text(request));
    if (!reply) return;
    const { status = 200, headers = {}, body = '' } = reply;
    response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));
  });
  const { port, stop } = await listen(server);
  return { url: `http://127.0.0.1:${port}`, stop };
}

/** Each of Vitest's workers has ports of its own, below those from 32768 up that Linux hands to any program. */
const PORTS_PER_WORKER = 1000;
const FIRST_PORT = 10_000 + (Number(process.env.VITEST_POOL_ID ?? 0) % 20) * PORTS_PER_WORKER;
let portsTried = randomInt(PORTS_PER_WORKER);

/** A port that stays free until the caller uses it, even while other test files start servers. */
export async function freePort() {
  const port = FIRST_PORT + (portsTried++ % PORTS_PER_WORKER);
  try {
    await (await listen(http.createServer(), '127.0.0.1', port)).stop();
    return port;
  } catch (error) {
    if (error.code === 'EADDRINUSE') return freePort();
    throw error;
  }
}

/** Go collects garbage each time its heap doubles. Programs that live for seconds are better off keeping it. */
export const LESS_GO_GC = { GOGC: '800' };

/** Starts a server, and waits until `ready` stops throwing. */
export async function startServer(program, args, { cwd, env, ready }) {
  const child = spawn(program, args, { cwd, env: { ...process.env, ...env }, stdio: ['ignore', 'ignore', 'pipe'] });
  const exited = once(child, 'exit');
  let output = '';
  child.stderr.on('data', (chunk) => {
    output = (output + chunk).slice(-4000);
  });
  const stop = async () => {
    child.kill('SIGKILL');
    await exited;
  };
  for (let tries = 0; ; tries++) {
    try {
      await ready();
      return { stop };
    } catch (cause) {
      if (child.exitCode === null && tries < 900) {
        await sleep(100);
        continue;
      }
      await stop();
      throw new Error(`${program} did not start:\n${output}`, { cause });
    }
  }
}

/** Runs a program to its end. A failure is a result, not an exception. */
export function execute(program, args, { input = '', env, ...options } = {}) {
  return new Promise((resolve) => {
    const child = execFile(
      program,
      args,
      { maxBuffer: 2 ** 26, env: { ...process.env, ...env }, ...options },
      (error, stdout, stderr) => resolve({ exitCode: error?.code ?? 0, stdout, stderr }),
    );
    // A program that reads no input may be gone before it is written.
    child.stdin.on('error', () => {}).end(input);
  });
}

export async function succeed(program, args, options) {
  const { exitCode, stdout, stderr } = await execute(program, args, options);
  if (exitCode !== 0) throw new Error(`${args.join(' ')} exited ${exitCode}: ${stderr}${stdout}`);
  return stdout;
}
