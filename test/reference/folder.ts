import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';

const folder = process.env.KARPWATCH_REFERENCE_DIR;
if (!folder || !existsSync(folder))
  throw new Error('The reference suite needs KARPWATCH_REFERENCE_DIR to name the reference material.');

export const reference = (...parts) => join(resolve(folder), ...parts);
