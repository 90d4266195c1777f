/** The files of the package that a plan refers to. */
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { fileError } from '../../io/files/paths.ts';
import type { Plan } from './plan.ts';

const PLACES = {
  'rbac.yaml': 'infra',
  'rbac-logs.yaml': 'infra',
  'member.yml': 'infra',
  'relay.yml': 'infra',
  'relay.zip': 'dist',
};

export type Shipped = keyof typeof PLACES;

/** How the plan's text names a shipped file. */
export type Locate = (file: Shipped) => string;

/** This module lies in dist/ in an install, and in shared/ in a checkout. */
function packageRoot(folder = dirname(fileURLToPath(import.meta.url))): string {
  return existsSync(join(folder, 'infra', 'rbac.yaml')) || dirname(folder) === folder
    ? folder
    : packageRoot(dirname(folder));
}

export const inPackage: Locate = (file) => join(packageRoot(), PLACES[file], file);

export const readShipped = (file: Shipped): Promise<Buffer> =>
  readFile(inPackage(file)).catch((error) => Promise.reject(fileError('read', inPackage(file), error)));

export const shippedFor = ({ memberStacks, relayStacks, podLogsNamespace }: Plan): Shipped[] => [
  'rbac.yaml',
  ...(podLogsNamespace ? (['rbac-logs.yaml'] as const) : []),
  ...(memberStacks.length > 0 ? (['member.yml'] as const) : []),
  ...(relayStacks.length > 0 ? (['relay.yml', 'relay.zip'] as const) : []),
];
