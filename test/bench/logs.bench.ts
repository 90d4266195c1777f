/** Checks the speed and memory of `audit --logs`, and that the parsers take linear time. */
import { spawnSync } from 'node:child_process';
import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { InputError } from '../../shared/base/errors.ts';
import { MatchAggregator } from '../../shared/core/matching/aggregator.ts';
import { ruleSetFor } from '../../shared/core/rules/rule-set.ts';
import { parseDocuments } from '../../shared/io/files/documents.ts';
import { readLogFiles } from '../../shared/io/logs/files/read-log-files.ts';
import { HOSTILE_DOCUMENTS, HOSTILE_LOGS } from '../io/files/adversaries.ts';
import { shipped } from '../support/log-lines.ts';
import { controllerRecords, ENCODINGS } from './generated-log.ts';
import { bestTimeOf, bestTimes, karpwatch, peakMemory, run, scratchFolder, show } from './measure.ts';

const folder = scratchFolder();

const FORMS = {
  ...ENCODINGS,
  stamped: (record) => `${record.time.replace('Z', '000000Z')} ${ENCODINGS.json(record)}`,
  enveloped: (record) => shipped(ENCODINGS.json(record)).message,
};

function writeLog(megabytes, form, errorShare = 0.02) {
  const file = join(folder, `${megabytes}-${form}.log`);
  const records = controllerRecords({ errorShare });
  for (let size = 0; size < megabytes * 1e6; ) {
    const batch = Array.from({ length: 500 }, () => `${FORMS[form](records.next().value)}\n`).join('');
    appendFileSync(file, batch);
    size += Buffer.byteLength(batch);
  }
  return file;
}

const audit = (file) => karpwatch('audit', '--logs', file, '--fail-on', 'never');

function measureAudit() {
  const large = writeLog(300, 'json');
  if (!run(audit(large)).stdout.includes('webhook')) throw new Error('the audit did not find the faults in the log');

  const small = writeLog(30, 'json');
  const times = bestTimes(
    {
      jq: ['jq', '-c', 'select(.level=="ERROR")', large],
      audit: audit(large),
      'audit, console encoding': audit(writeLog(300, 'console')),
      'audit, stamped by kubectl': audit(writeLog(300, 'stamped')),
      'audit, 30 MB': audit(small),
      "audit, 30 MB in Fluent Bit's envelopes": audit(writeLog(30, 'enveloped')),
      'audit, 7 MB of errors alone': audit(writeLog(7, 'json', 1)),
      'audit, empty file': audit('/dev/null'),
      'Node, doing nothing': [process.execPath, '--eval', '0'],
    },
    3,
  );
  for (const [name, time] of Object.entries(times)) show(name, time, 'ms');
  show('audit / jq', times.audit / times.jq, 'x', 0.25);

  const [smallPeak, largePeak] = [small, large].map((file) => peakMemory(audit(file)));
  show('peak memory, 30 MB', smallPeak, 'MB', 150);
  show('peak memory, 300 MB', largePeak, 'MB', 150);
  show('peak memory, 300 MB / 30 MB', largePeak / smallPeak, 'x', 1.5);
}

/** Input that is refused is timed too. */
const timeToRead = (read, times) =>
  bestTimeOf(async () => {
    for (let count = 0; count < times; count++) {
      await read().catch((error) => {
        if (!(error instanceof InputError)) throw error;
      });
    }
  });

const { routinePhrases } = new MatchAggregator(ruleSetFor().matchers);

function logReader(text) {
  const file = join(folder, 'hostile.log');
  writeFileSync(file, text);
  return () => readLogFiles([file], { add: () => true, phrases: [], routinePhrases }, { warn() {} });
}

const dumpReader = (text) => async () => parseDocuments(text, 'dump');

/**
 * Ten times the input takes ten times as long if the reader is linear, and a hundred if it is quadratic. The short
 * text is read ten times, because one brief run can slip between other work and a long one cannot.
 */
async function measureGrowth() {
  for (const [kind, texts, reader, size] of [
    ['log', HOSTILE_LOGS, logReader, 3e5],
    ['dump', HOSTILE_DOCUMENTS, dumpReader, 1e5],
  ]) {
    for (const [name, text] of Object.entries(texts)) {
      const long = await timeToRead(reader(text(10 * size)), 1);
      const short = (await timeToRead(reader(text(size)), 10)) / 10;
      show(`10n / n, ${kind} of ${name}`, long / short, 'x', 30);
    }
  }
}

const jq = spawnSync('jq', ['--version'], { encoding: 'utf8' });
if (jq.error) {
  console.error('The benchmark compares karpwatch with jq, which is not on the PATH. Install it.');
  process.exit(2);
}
console.log(jq.stdout.trim());
measureAudit();
await measureGrowth();
