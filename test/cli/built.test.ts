/** The command line as it is shipped: bundled, and split into chunks that load on demand. */
import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { bundleCommandLine } from '../../scripts/build/command-line.ts';
import { MEGABYTE } from '../../shared/io/files/limits.ts';
import { fileWith, folderWith, karpwatch } from '../support/command-line.ts';

const built = mkdtempSync(join(tmpdir(), 'karpwatch-'));
beforeAll(() => bundleCommandLine(built), 120_000);
afterAll(() => rmSync(built, { recursive: true }));

function runBuilt(args, { dist = built, input } = {}) {
  const { status, stdout, stderr } = spawnSync(join(dist, 'karpwatch.js'), args, { encoding: 'utf8', input });
  return { exitCode: status, stdout, stderr };
}

/** In the script, "$@" is the command. */
const inShell = (script, args) =>
  spawnSync('sh', ['-c', script, 'sh', process.execPath, join(built, 'karpwatch.js'), ...args], {
    encoding: 'utf8',
    maxBuffer: 16 * MEGABYTE,
  });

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
  // The error is thrown in one chunk, and must be recognised as an InputError in another.
  [['audit', '--snapshot', 'README.md']],
  [['--help']],
])('karpwatch %s gives the same result as the source', async ([args]) => {
  expect(runBuilt(args)).toEqual(await karpwatch(...args));
});

test('an audit of files loads neither the AWS nor the Kubernetes client', async () => {
  const dist = folderWith();
  const isClient = (file) =>
    statSync(file).isFile() && /AWS4-HMAC-SHA256|\.loadFromCluster\(/.test(readFileSync(file, 'utf8'));
  let removed = 0;
  cpSync(built, dist, { recursive: true, filter: (file) => !(isClient(file) && ++removed) });
  expect(removed).toBeGreaterThan(1);
  expect(runBuilt(['audit', ...PAYMENTS], { dist })).toEqual(await karpwatch('audit', ...PAYMENTS));
});

test('a gzipped UTF-16 log is read from standard input', () => {
  const log = readFileSync(PAYMENTS.at(-1), 'utf8');
  const audit = (input) => runBuilt(['audit', '--logs', '-'], { input });
  expect(audit(gzipSync(Buffer.from(`\ufeff${log}`, 'utf16le')))).toEqual({ ...audit(log), exitCode: 1 });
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
