/** What only the built command line has: a code cache, parts that load on demand, and a second thread. */
import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { bundleCommandLine } from '../../scripts/build/command-line.ts';
import { MEGABYTE } from '../../shared/io/files/limits.ts';
import { controllerRecords, ENCODINGS } from '../bench/generated-log.ts';
import { fileWith, folderWith, karpwatch } from '../support/command-line.ts';

const built = mkdtempSync(join(tmpdir(), 'karpwatch-'));
beforeAll(() => bundleCommandLine(built), 120_000);
afterAll(() => rmSync(built, { recursive: true }));

const SPY = `
  const vm = require('node:vm');
  const seen = { cached: false, batches: 0 };
  vm.Script = class extends vm.Script {
    constructor(...args) {
      super(...args);
      seen.cached = this.cachedDataRejected === false;
    }
  };
  process.on('worker', (worker) => worker.on('message', () => seen.batches++));
  if (require('node:worker_threads').isMainThread) {
    process.on('exit', () => require('node:fs').writeSync(3, JSON.stringify(seen)));
  }`;

function runBuilt(args, { dist = built, node = [] } = {}) {
  const command = [...node, '--require', fileWith(SPY, 'spy.cjs'), join(dist, 'karpwatch.js'), ...args];
  const { status, output } = spawnSync(process.execPath, command, {
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
  });
  const [, stdout, stderr, seen] = output;
  return { result: { exitCode: status, stdout, stderr }, ...JSON.parse(seen) };
}

/** In the script, "$@" is the command. */
const inShell = (script, args) =>
  spawnSync('sh', ['-c', script, 'sh', process.execPath, join(built, 'karpwatch.js'), ...args], {
    encoding: 'utf8',
    maxBuffer: 16 * MEGABYTE,
  });

function copyOfBuild() {
  const dist = folderWith();
  cpSync(built, dist, { recursive: true });
  return dist;
}

const PAYMENTS = [
  '--snapshot',
  'examples/fleet/payments/cluster.yaml',
  '--logs',
  'examples/fleet/payments/karpenter.log',
];

test.for([
  [['audit', ...PAYMENTS]],
  [['preflight', ...PAYMENTS, '--to', 'latest']],
  [['explain', 'VcpuLimitExceeded']],
  // The error is thrown in one part of the bundle, and must be known for the user's in another.
  [['audit', '--snapshot', 'README.md']],
  [['--help']],
])('karpwatch %s runs from the cache, and says what the source does', async ([args]) => {
  expect(runBuilt(args)).toMatchObject({ cached: true, result: await karpwatch(...args) });
});

test('another Node runs it without the cache', async () => {
  const dist = copyOfBuild();
  const cache = readdirSync(join(dist, 'program')).find((name) => name.includes(process.version));
  rmSync(join(dist, 'program', cache));
  const args = ['audit', ...PAYMENTS];
  expect(runBuilt(args, { dist })).toMatchObject({ cached: false, result: await karpwatch(...args) });
});

test('a Node with no WebAssembly finds the same', async () => {
  const args = ['audit', ...PAYMENTS];
  expect(runBuilt(args, { node: ['--no-expose-wasm'] }).result).toEqual(await karpwatch(...args));
});

test('long output reaches a slow reader whole', () => {
  const claims = Array.from({ length: 3000 }, (_, index) => ({
    apiVersion: 'karpenter.sh/v1',
    kind: 'NodeClaim',
    metadata: { name: `claim-${index}` },
  }));
  const args = ['snapshot', '--snapshot', fileWith(JSON.stringify({ kind: 'List', items: claims }))];
  const { stdout } = inShell('"$@" | (sleep 1; cat)', args);
  expect(stdout.length).toBeGreaterThan(MEGABYTE / 8);
  expect(JSON.stringify(JSON.parse(stdout))).toContain('claim-2999');
});

test.skipIf(!existsSync('/dev/full'))('a result that cannot be written is an error, and no finding', () => {
  expect(inShell('"$@" > /dev/full', ['audit', ...PAYMENTS])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/^karpwatch: cannot write the output: ENOSPC.*\n$/),
  });
});

describe.skipIf(availableParallelism() < 2)('a large log', () => {
  const records = controllerRecords();
  const megabyte = Array.from({ length: 2700 }, () => `${ENCODINGS.json(records.next().value)}\n`).join('');
  const lastLine = 'panic: the last line has no newline';
  const auditOf = (...parts) => ['audit', '--format', 'json', '--logs', fileWith(parts.join(''))];

  test('gives the same findings on two threads as on one', async () => {
    const args = auditOf(megabyte.repeat(66), lastLine);
    const { result, batches } = runBuilt(args);
    expect(batches).toBeGreaterThan(20);
    expect(result).toEqual(await karpwatch(...args));
    expect(result.stdout).toContain(lastLine);
  });

  test('is one of several in a folder, each with a thread of its own', async () => {
    const logs = folderWith({ 'a.log': megabyte.repeat(66), 'b.log': lastLine, 'c.log': megabyte.repeat(66) });
    const args = ['audit', '--logs', join(logs, 'c.log'), '--logs', logs];
    const { result, batches } = runBuilt(args);
    expect(batches).toBeGreaterThan(90);
    expect(result).toEqual(await karpwatch(...args));
  });

  test('is read whole when no line of it can be left out', async () => {
    const padded = ENCODINGS.json({
      ...records.next().value,
      level: 'ERROR',
      message: 'AccessDenied',
      padding: 'x'.repeat(MEGABYTE / 8),
    });
    const args = auditOf(`${padded}\n`.repeat(600));
    const { result } = runBuilt(args);
    expect(result).toEqual(await karpwatch(...args));
    expect(result.stdout).toContain('"count": 600');
  });

  test('is read on past a line that is too long for the second thread', async () => {
    const args = auditOf(megabyte.repeat(40), `${'x'.repeat(3 * MEGABYTE)}\n`, megabyte.repeat(26), lastLine);
    const { result, batches } = runBuilt(args);
    expect(batches).toBeGreaterThan(0);
    expect(result).toEqual(await karpwatch(...args));
  });

  test('is read whole if the second thread fails on the way', async () => {
    const dist = copyOfBuild();
    const failing = `
      const fs = require('node:fs');
      const { readSync } = fs;
      let reads = 0;
      fs.readSync = (...args) => (++reads > 5 ? require('node:assert').fail() : readSync(...args));
      require(${JSON.stringify(join(built, 'program/second-thread.js'))});`;
    writeFileSync(join(dist, 'program/second-thread.js'), failing);
    const args = auditOf(megabyte.repeat(66), lastLine);
    const { result, batches } = runBuilt(args, { dist });
    expect(batches).toBeLessThanOrEqual(5);
    expect(result).toEqual(await karpwatch(...args));
  });

  test.runIf(process.platform === 'linux')('is read under a limit on address space', async () => {
    const args = auditOf(megabyte.repeat(66), lastLine);
    expect(inShell('ulimit -v 11500000; "$@"', args).stdout).toBe((await karpwatch(...args)).stdout);
  });

  test('that has to be decoded is read on one thread', async () => {
    const args = auditOf('\ufeff', megabyte.repeat(66), lastLine);
    expect(runBuilt(args)).toMatchObject({ batches: 0, result: await karpwatch(...args) });
  });

  test.for([
    ['is too long', 'x'.repeat(5 * MEGABYTE), 'has a line longer than the limit of 4 MB'],
    ['nests too deep', '['.repeat(300) + ']'.repeat(300), 'has a line that nests deeper than the limit'],
  ])('is refused for a line that %s', ([, line, refusal]) => {
    const { result } = runBuilt(auditOf(megabyte.repeat(30), `${line}\n`, megabyte.repeat(36)));
    expect(result).toEqual({ exitCode: 2, stdout: '', stderr: expect.stringContaining(refusal) });
  });
});
