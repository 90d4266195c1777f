/** What every function starts from. */
import { readFileSync } from 'node:fs';
import { Logger } from '@aws-lambda-powertools/logger';
import { readStack } from '../../shared/io/config/environment.ts';
import { configSchema } from '../../shared/io/config/schema.ts';

export const logger = new Logger({ serviceName: 'karpwatch' });
export const stack = readStack();
// The settings are a file beside the bundle, since a function's environment holds only 4 KB.
export const config = configSchema.parse(JSON.parse(readFileSync(new URL('config.json', import.meta.url), 'utf8')));
