import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { InputError } from '../../../shared/base/errors.ts';
import { parseDocuments } from '../../../shared/io/files/documents.ts';
import { lineBatches } from '../../../shared/io/files/lines.ts';
import { recordsIn } from '../../../shared/io/logs/parse/assemble.ts';
import { scaled } from '../../support/scale.ts';
import { recordsOf } from '../logs/parse/read-log.ts';
import { HOSTILE_DOCUMENTS, HOSTILE_LOGS } from './adversaries.ts';

const SEEDED = { seed: 1, numRuns: scaled(500) };

/** Resolves to what was read, or to nothing if the input was refused in one line. */
async function readOrRefused(read) {
  try {
    return await read();
  } catch (error) {
    if (error instanceof InputError && !error.message.includes('\n')) return [];
    throw error;
  }
}

const soupOf = (...tokens) =>
  fc
    .array(
      fc.oneof({ arbitrary: fc.constantFrom(...tokens), weight: 8 }, fc.string({ unit: 'binary', maxLength: 3 })),
      { size: 'medium' },
    )
    .map((parts) => parts.join(''));

const KEYS =
  'log body data message @message @timestamp timestamp logStreamName kubernetes resource pod_name time ts commit level _p events results field value toString'.split(
    ' ',
  );
const { json } = fc.letrec((tie) => ({
  json: fc.oneof(
    { maxDepth: 3 },
    fc.jsonValue({ maxDepth: 1 }),
    fc.dictionary(fc.constantFrom(...KEYS), tie('json')),
    fc.array(tie('json'), { maxLength: 3 }),
  ),
}));

const logText = fc.oneof(
  json.map((value) => JSON.stringify(value)),
  soupOf(
    ...[
      '\n',
      '\n',
      '\r',
      '\t',
      ' ',
      '{',
      '}',
      '[',
      '"',
      '\\',
      ',',
      '\x1b[31m',
      '2026-01-02T03:04:05.000Z',
      '9999-99-99T99:99:99Z',
    ],
    ...['ERROR', 'INFO', 'controller', 'stdout P ', 'stdout F ', '[pod/a/b] ', 'panic: ', 'goroutine 1 [running]:'],
    ...['E0230 25:00:00.000000 ', '{"level":"INFO","time":"', '{"commit": "a"}', '{"log":"', '@timestamp,@message\n'],
  ),
);

const isValid = ({ text, time }) =>
  typeof text === 'string' && (time === undefined || !Number.isNaN(new Date(time).getTime()));

test('any lines give records with text and a real time', () => {
  fc.assert(
    fc.property(fc.array(logText), (lines) => recordsIn(lines).every(isValid)),
    SEEDED,
  );
});

test('any bytes as a log file are read or refused', async () => {
  const bytes = fc.oneof(
    { arbitrary: logText, weight: 4 },
    fc.uint8Array(),
    fc.tuple(logText, fc.nat(60)).map(([text, length]) => gzipSync(text).subarray(0, length)),
  );
  await fc.assert(
    fc.asyncProperty(bytes, async (content) =>
      (await readOrRefused(() => recordsOf(content, { routinePhrases: [] }))).every(isValid),
    ),
    SEEDED,
  );
});

test('any text as a dump is read or refused', async () => {
  const texts = soupOf(
    '\n',
    '\n',
    ' ',
    '- ',
    'a: ',
    '? ',
    '<<: ',
    '&a ',
    '*a',
    '{',
    '}',
    '[',
    ']',
    ',',
    '"',
    "'",
    '|',
    '---',
    '!!set ',
    '%YAML',
    '#',
  );
  await fc.assert(
    fc.asyncProperty(texts, async (text) => Array.isArray(await readOrRefused(() => parseDocuments(text, 'dump')))),
    SEEDED,
  );
});

test('lines are the same wherever the chunks end', async () => {
  await fc.assert(
    fc.asyncProperty(soupOf('\n', '\r\n', '\r', 'é', 'line'), fc.integer({ min: 1, max: 9 }), async (text, size) => {
      async function* chunks() {
        for (let at = 0; at < text.length; at += size) yield text.slice(at, at + size);
      }
      const lines = [];
      for await (const batch of lineBatches(chunks(), 'log')) lines.push(...batch);
      expect(lines).toEqual(text === '' ? [] : text.replace(/\r\n?/g, '\n').replace(/\n$/, '').split('\n'));
    }),
    SEEDED,
  );
});

// At these sizes a quadratic reader would outlast the test. The benchmark measures the growth itself.

test.for(Object.entries(HOSTILE_LOGS))('a log of %s is read or refused', async ([, text]) => {
  const records = await readOrRefused(() => recordsOf(text(scaled(2e6)), { routinePhrases: [] }));
  expect(records.every(isValid)).toBe(true);
});

test.for(Object.entries(HOSTILE_DOCUMENTS))('a dump of %s is read or refused', async ([, text]) => {
  expect(await readOrRefused(() => parseDocuments(text(scaled(6e5)), 'dump'))).toBeInstanceOf(Array);
});
