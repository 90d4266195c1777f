/** Runs the command in its arguments in namespaces of its own, once the lab's programs are installed. */
import { installPrograms } from '../support/servers/install.ts';
import { runInNamespaces } from './isolation.ts';
import { LAB_ENVIRONMENTS } from './programs.ts';

installPrograms(LAB_ENVIRONMENTS);
process.exitCode = await runInNamespaces(process.argv.slice(2), 'inherit');
