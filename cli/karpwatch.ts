#!/usr/bin/env node
import { quietenSdk } from '../shared/io/config/environment.ts';
import { exitOnceWritten, processTerminal } from './output/terminal.ts';
import { run } from './program.ts';

quietenSdk();
run(process.argv.slice(2), processTerminal()).then(exitOnceWritten);
