/** The real servers as tests get them, once Vitest's global setup has installed them. */
import { startApiServer } from './api-server.ts';
import { installedPrograms } from './install.ts';

export const programs = installedPrograms();

export const startKubernetes = (version, options) => startApiServer(programs, version, options);
