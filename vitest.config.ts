import { readdirSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { defineConfig } from 'vitest/config';

const setupFiles = 'test/support/environment.ts';

/** These build the command line or replay every recording, and have no quick form. */
const SLOW = ['test/cli/built.test.ts', 'test/replay/replay.test.ts'];

/** `unit` runs a part of each of these, and `thorough` the whole. */
const SCALED = readdirSync('test', { recursive: true, encoding: 'utf8' })
  .map((file) => join('test', file))
  .filter((file) => file.endsWith('.test.ts') && readFileSync(file, 'utf8').includes('/support/scale.ts'));

/** Tests spend part of their time waiting, so one more worker than there are cores keeps the cores busy. */
const maxWorkers = Math.min(availableParallelism() + 1, 8);

/** These start when the unit tests are over, since some of those wait on real deadlines. */
const heavy = { setupFiles, maxWorkers, sequence: { groupOrder: 1 }, testTimeout: 300_000, hookTimeout: 420_000 };

const withServers = {
  ...heavy,
  globalSetup: 'test/support/servers/install.ts',
  expect: { poll: { timeout: 60_000, interval: 200 } },
};

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: 'unit',
          setupFiles,
          include: ['test/**/*.test.ts'],
          exclude: ['test/{integration,reference,lab}/**', ...SLOW],
          maxWorkers,
          // Loading the source anew for each file would take longer than the tests do.
          isolate: false,
          unstubEnvs: true,
          testTimeout: 30_000,
        },
      },
      { test: { ...heavy, name: 'thorough', include: [...SLOW, ...SCALED], provide: { thorough: true } } },
      { test: { ...withServers, name: 'servers', include: ['test/integration/**/*.test.ts'] } },
      { test: { ...withServers, name: 'reference', include: ['test/reference/**/*.test.ts'] } },
      { test: { name: 'lab', setupFiles, include: ['test/lab/*.test.ts'], testTimeout: 2_400_000 } },
    ],
  },
});
