/** `npm run bench`: holds the built command line to its targets for speed and memory, and the parsers to linear time. */
import { spawnSync } from 'node:child_process';
import { appendFileSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { InputError } from '../../shared/errors.ts';
import { parseDocuments } from '../../shared/files/documents.ts';
import { readLogFiles } from '../../shared/logs/files.ts';
import { HOSTILE_DOCUMENTS, HOSTILE_LOGS } from '../files/adversaries.ts';
import { controllerRecords, ENCODINGS } from './generated-log.ts';

const ROUNDS = 7;
const JQ_ROUNDS = 3;
const REPORT_PEAK = `data:text/javascript,process.on('exit',()=>console.error(process.resourceUsage().maxRSS))`;

const folder = mkdtempSync(join(tmpdir(), 'karpwatch-bench-'));
process.on('exit', () => rmSync(folder, { recursive: true }));

function show(what, value, unit, most) {
  const missed = value > most;
  if (missed) process.exitCode = 1;
  const verdict = most === undefined ? '' : `at most ${most}: ${missed ? 'MISSED' : 'met'}`;
  console.log(what.padEnd(48), value.toFixed(unit === 'x' ? 3 : 0).padStart(8), unit.padEnd(3), verdict);
}

function writeLog(megabytes, encoding) {
  const file = join(folder, `${megabytes}-${encoding}.log`);
  const records = controllerRecords();
  for (let size = 0; size < megabytes * 1e6; ) {
    const batch = Array.from({ length: 500 }, () => `${ENCODINGS[encoding](records.next().value)}\n`).join('');
    appendFileSync(file, batch);
    size += Buffer.byteLength(batch);
  }
  return file;
}

/** Output is piped, since a search that writes to /dev/null may stop at its first match. */
function run([command, ...args]) {
  const start = performance.now();
  const { status, stdout, stderr } = spawnSync(command, args, { maxBuffer: 2 ** 28 });
  if (status !== 0) throw new Error(`${command} failed: ${stderr}`);
  return { milliseconds: performance.now() - start, stdout: String(stdout), stderr: String(stderr) };
}

const audit = (file, ...flags) => [
  process.execPath,
  ...flags,
  'dist/karpwatch.js',
  'audit',
  '--logs',
  file,
  '--fail-on',
  'never',
];

/** The commands take turns, so that a busy spell slows them alike. */
function bestTimes(commands) {
  const best = {};
  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, command] of Object.entries(commands)) {
      if (name === 'jq' && round >= JQ_ROUNDS) continue;
      best[name] = Math.min(best[name] ?? Number.POSITIVE_INFINITY, run(command).milliseconds);
    }
  }
  return best;
}

function measureAudit() {
  const [large, small, text] = [writeLog(300, 'json'), writeLog(30, 'json'), writeLog(300, 'console')];
  if (!run(audit(large)).stdout.includes('webhook')) throw new Error('the audit did not find the faults in the log');

  const times = bestTimes({
    rg: ['rg', '-c', 'ERROR|WARN|panic', large],
    jq: ['jq', '-c', 'select(.level=="ERROR")', large],
    audit: audit(large),
    'audit, console encoding': audit(text),
    'audit, 30 MB': audit(small),
    'audit, empty file': audit('/dev/null'),
  });
  for (const [name, time] of Object.entries(times)) show(name, time, 'ms');
  show('audit / rg', times.audit / times.rg, 'x', 8);
  show('audit / jq', times.audit / times.jq, 'x', 0.1);

  const [smallPeak, largePeak] = [small, large].map(
    (file) => Number(run(audit(file, '--import', REPORT_PEAK)).stderr) / 1024,
  );
  show('peak memory, 30 MB', smallPeak, 'MB', 200);
  show('peak memory, 300 MB', largePeak, 'MB', 200);
  show('peak memory, 300 MB / 30 MB', largePeak / smallPeak, 'x', 1.5);
}

async function bestTimeOf(read) {
  const times = [];
  for (let round = 0; round < 3; round++) {
    const start = performance.now();
    await read().catch((error) => {
      if (!(error instanceof InputError)) throw error;
    });
    times.push(performance.now() - start);
  }
  return Math.min(...times);
}

/** Ten times the input takes ten times as long if the reader is linear, and a hundred if it is quadratic. */
async function measureGrowth() {
  const timeLog = (text) => {
    const file = join(folder, 'hostile.log');
    writeFileSync(file, text);
    return bestTimeOf(() => readLogFiles([file], { add: () => true, phrases: [], routinePhrases: [] }, { warn() {} }));
  };
  const timeDump = (text) => bestTimeOf(async () => parseDocuments(text, 'dump'));
  for (const [kind, texts, time, size] of [
    ['log', HOSTILE_LOGS, timeLog, 3e5],
    ['dump', HOSTILE_DOCUMENTS, timeDump, 1e5],
  ]) {
    for (const [name, text] of Object.entries(texts)) {
      const longer = await time(text(10 * size));
      show(`10n / n, ${kind} of ${name}`, longer / (await time(text(size))), 'x', 30);
    }
  }
}

const versions = Object.entries({ rg: 'ripgrep', jq: 'jq' }).map(([command, name]) => {
  const { error, stdout } = spawnSync(command, ['--version'], { encoding: 'utf8' });
  if (!error) return stdout.split('\n')[0];
  console.error(`The benchmark compares karpwatch with ${command}, which is not on the PATH. Install ${name}.`);
  return process.exit(2);
});
console.log(`${cpus().length} x ${cpus()[0]?.model}; Node ${process.version}; ${versions.join('; ')}\n`);
measureAudit();
await measureGrowth();
