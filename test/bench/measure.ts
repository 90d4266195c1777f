/** What the benchmarks time with, and how they report. */
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const REPORT_PEAK = `data:text/javascript,process.on('exit',()=>console.error('\\n'+process.resourceUsage().maxRSS))`;

/** Prints a figure. One that is above `most`, or is no number, fails the benchmark. */
export function show(what, value, unit, most) {
  const missed = most !== undefined && !(value <= most);
  if (missed) process.exitCode = 1;
  const verdict = most === undefined ? '' : `at most ${most}: ${missed ? 'MISSED' : 'met'}`;
  console.log(what.padEnd(48), value.toFixed(['x', 'USD'].includes(unit) ? 3 : 0).padStart(8), unit.padEnd(3), verdict);
}

/** A folder that is removed when the process ends. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'karpwatch-bench-'));
  process.on('exit', () => rmSync(folder, { recursive: true }));
  return folder;
}

/** The built command line, as a command for `run`. */
export const karpwatch = (...args) => [process.execPath, 'dist/karpwatch.js', ...args];

/** Output is piped, since a search that writes to /dev/null may stop at its first match. */
export function run([command, ...args]) {
  const start = performance.now();
  const { error, status, stdout, stderr } = spawnSync(command, args, { maxBuffer: 2 ** 28 });
  if (status !== 0) throw new Error(`${command} failed: ${error?.message ?? stderr}`);
  return { milliseconds: performance.now() - start, stdout: String(stdout), stderr: String(stderr) };
}

/** The best time in milliseconds of each named command. They take turns, so that a busy spell slows them alike. */
export function bestTimes(commands, rounds = 7) {
  const best = {};
  for (let round = 0; round < rounds; round++) {
    for (const [name, command] of Object.entries(commands)) {
      best[name] = Math.min(best[name] ?? Number.POSITIVE_INFINITY, run(command).milliseconds);
    }
  }
  return best;
}

/** The best time in milliseconds of some work in this process. */
export async function bestTimeOf(work, rounds = 3) {
  let best = Number.POSITIVE_INFINITY;
  for (let round = 0; round < rounds; round++) {
    const start = performance.now();
    await work();
    best = Math.min(best, performance.now() - start);
  }
  return best;
}

/** The most memory that a Node command held, in megabytes. */
export function peakMemory([node, ...args]) {
  const { stderr } = run([node, '--import', REPORT_PEAK, ...args]);
  return Number(stderr.trimEnd().split('\n').at(-1)) / 1024;
}
