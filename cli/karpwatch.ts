#!/usr/bin/env node
import { quietenSdk } from '../shared/config/environment.ts';
import { run } from './program.ts';
import { processTerminal } from './terminal.ts';

quietenSdk();
process.exitCode = await run(process.argv.slice(2), processTerminal());
