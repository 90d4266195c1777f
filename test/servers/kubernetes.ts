/** The real servers as tests get them. A benchmark runs outside Vitest, and so starts its own. */
import { inject } from 'vitest';
import { startApiServer } from './api-server.ts';

export const programs = inject('programs');

export const startKubernetes = (version, options) => startApiServer(programs, version, options);
