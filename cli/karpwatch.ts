#!/usr/bin/env node
import { quietenSdk } from '../shared/config/environment.ts';
import { codeOf } from '../shared/errors.ts';
import { run } from './program.ts';

quietenSdk();
// `karpwatch audit | head` closes the pipe early, which is no failure.
process.stdout.on('error', (error) => {
  if (codeOf(error) !== 'EPIPE') throw error;
});

process.exitCode = await run(process.argv.slice(2), {
  out: (text) => process.stdout.write(text),
  err: (text) => process.stderr.write(text),
  columns: process.stdout.columns,
  colour: process.stdout.isTTY && process.stdout.hasColors(),
});
