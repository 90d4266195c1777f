import { cpSync, readdirSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';

const LEFT_OUT = /^(?:\.|node_modules$|dist$|test$|karpwatch\.ya?ml$)/;

/**
 * Copies the project into a folder, as a user would have it after `npm ci`, less its tests and what that builds.
 * Test files run side by side, so one that builds or deploys does so in a copy of its own.
 */
export function checkoutIn(folder) {
  for (const entry of readdirSync('.').filter((name) => !LEFT_OUT.test(name)))
    cpSync(entry, join(folder, entry), { recursive: true });
  symlinkSync(resolve('node_modules'), join(folder, 'node_modules'));
  return folder;
}
