#!/usr/bin/env node
/** dist/karpwatch.js. It runs the bundle from V8's code cache, which spares a short audit a third of its time. */
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire, Module } from 'node:module';
import { join } from 'node:path';
import { Script } from 'node:vm';

const program = join(import.meta.dirname, 'program', 'karpwatch.js');
/** Only the Node that ran the build may use its cache. Any other compiles the bundle. */
const cache = `${program}.${process.version}-${process.platform}-${process.arch}.cache`;

const script = new Script(`(function (exports, require, __filename, __dirname) {${readFileSync(program, 'utf8')}\n})`, {
  filename: program,
  cachedData: existsSync(cache) ? readFileSync(cache) : undefined,
});

/** For the build. The cache holds the functions that have run so far. */
export const saveCodeCache = (): void => writeFileSync(cache, script.createCachedData());

// The parts that are loaded on demand require this one, and must not get a second copy.
const requireFromProgram = createRequire(program);
const main = Object.assign(new Module(program), { loaded: true });
requireFromProgram.cache[program] = main;
script.runInThisContext()(main.exports, requireFromProgram, program, join(program, '..'));
