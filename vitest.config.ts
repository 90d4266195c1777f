import { defineConfig } from 'vitest/config';

const setupFiles = 'test/support/environment.ts';

const withServers = {
  setupFiles,
  globalSetup: 'test/support/servers/install.ts',
  fileParallelism: false,
  testTimeout: 180_000,
  hookTimeout: 300_000,
  expect: { poll: { timeout: 30_000, interval: 200 } },
};

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: 'unit',
          setupFiles,
          include: ['test/**/*.test.ts'],
          exclude: ['test/{integration,reference,lab}/**'],
          testTimeout: 30_000,
        },
      },
      {
        test: {
          ...withServers,
          name: 'servers',
          include: ['test/integration/**/*.test.ts'],
          sequence: { groupOrder: 1 },
        },
      },
      {
        test: {
          ...withServers,
          name: 'reference',
          include: ['test/reference/**/*.test.ts'],
          sequence: { groupOrder: 2 },
        },
      },
      { test: { name: 'lab', setupFiles, include: ['test/lab/*.test.ts'], testTimeout: 2_400_000 } },
    ],
  },
});
