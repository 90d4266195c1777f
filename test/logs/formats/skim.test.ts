import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readLogFiles } from '../../../shared/logs/files.ts';
import { RULES } from '../../../shared/rules/catalog.ts';
import { Tally } from '../../../shared/rules/sightings.ts';
import { controllerRecords, ENCODINGS } from '../../bench/generated-log.ts';
import { fileWith } from '../../support/command-line.ts';
import { NOW } from '../../support/objects.ts';
import { EVERY_LINE, readLog } from './reading.ts';

const PHRASES = ['waiting on cluster sync', 'lease', 'gone: for good', 'café closed'];

/** What a listener may take from a log. */
function gist({ records, from, to }) {
  const matters = ({ level, text }) =>
    !['INFO', 'DEBUG'].includes(level) || PHRASES.some((phrase) => text.includes(phrase));
  const newest = records
    .filter(({ commit }) => commit)
    .reduce((a, b) => ((b.time ?? 0) >= (a?.time ?? 0) ? b : a), undefined);
  return { from, to, commit: newest?.commit, committed: newest?.time, records: records.filter(matters) };
}

const records = fc.record({
  step: fc.constantFrom(0, 1, 1, 1, 1, 1000, 1000, -1500),
  level: fc.constantFrom('INFO', 'INFO', 'INFO', 'INFO', 'DEBUG', 'DEBUG', 'ERROR', 'WARN'),
  message: fc.oneof(
    { arbitrary: fc.constant('tainted node'), weight: 6 },
    fc.constantFrom(...PHRASES, 'gone', 'two\nlines, and a lease'),
  ),
  commit: fc.constantFrom('aaaaaaa', 'bbbbbbb', undefined),
  error: fc.constantFrom(undefined, 'for good'),
  after: fc.oneof(
    { arbitrary: fc.constant('\n'), weight: 12 },
    fc.constantFrom(
      '\r\n',
      '\n\n',
      '\npanic: boom\n',
      '\ncaused by: a lease\n',
      '\nplain\n',
      '\nE0102 03:04:05.000000 1 a.go:1] klog\n',
    ),
  ),
});

test.for(Object.entries(ENCODINGS))(
  'skimming a %s log loses no record, time or commit that matters',
  async ([, encode]) => {
    const logs = fc.array(records, { minLength: 1, maxLength: 60, size: 'max' });
    await fc.assert(
      fc.asyncProperty(
        logs,
        fc.option(fc.integer({ min: NOW, max: NOW + 5000 }), { nil: undefined }),
        async (log, until) => {
          let time = NOW;
          const lines = log.map(({ step, level, after, ...fields }) => {
            time += step;
            return encode({ level, time: new Date(time).toISOString(), logger: 'controller', ...fields }) + after;
          });
          const read = async (routinePhrases) => gist(await readLog(lines.join(''), { until, routinePhrases }));
          expect(await read(PHRASES)).toEqual(await read(EVERY_LINE));
        },
      ),
      { seed: 1, numRuns: 300 },
    );
  },
);

test.for(Object.entries(ENCODINGS))(
  'a large %s log gives the same sightings from a fraction of its records',
  async ([, encode]) => {
    const generated = controllerRecords();
    const file = fileWith(Array.from({ length: 8000 }, () => encode(generated.next().value)).join('\n'));
    async function audit(routinePhrases) {
      const tally = new Tally(RULES);
      let parsed = 0;
      const add = (record) => ++parsed > 0 && tally.add(record);
      const listener = { add, phrases: [], routinePhrases: routinePhrases ?? tally.routinePhrases };
      const span = await readLogFiles([file], listener, { warn() {} });
      return { parsed, found: { span, sightings: tally.sightings, commit: tally.commit } };
    }

    const [fast, slow] = [await audit(), await audit(EVERY_LINE)];
    expect(fast.found).toEqual(slow.found);
    expect(slow.found.sightings).not.toEqual([]);
    expect(slow.parsed).toBe(8000);
    expect(fast.parsed).toBeLessThan(2000);
  },
);
