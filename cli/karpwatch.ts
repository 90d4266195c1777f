import './early-start.ts';
import { quietenSdk } from '../shared/config/environment.ts';
import { run } from './program.ts';
import { exitOnceWritten, processTerminal } from './terminal.ts';

quietenSdk();
run(process.argv.slice(2), processTerminal()).then(exitOnceWritten);
