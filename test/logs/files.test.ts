import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { unwrap } from '../../shared/logs/envelope.ts';
import { readLogFiles } from '../../shared/logs/files.ts';
import { parseLine } from '../../shared/logs/line.ts';
import { fileWith } from '../support/command-line.ts';
import { ERRORS, errorLine, shipped } from '../support/log-lines.ts';
import { ago, NOW } from '../support/objects.ts';

const error = ERRORS.rejected();
const json = errorLine(error, ago(0), '1.0.2');
const consoleLine = `${ago(0)}\tERROR\tcontroller\tReconciler {a} error\t{"commit": "b897114", "error": ${JSON.stringify(error)}}`;

async function recordsIn(content, until) {
  const records = [];
  await readLogFiles(
    [fileWith(content)],
    { add: (record) => records.push(record) > 0, phrases: [], routinePhrases: [] },
    { until, warn: () => {} },
  );
  return records;
}

test.for([
  ['JSON', json],
  ['console encoding', consoleLine],
  ['console encoding with spaces for tabs', consoleLine.replaceAll('\t', ' ')],
  ['colour codes', consoleLine.replace('ERROR', '\x1b[31mERROR\x1b[0m')],
  ['kubectl logs --prefix --timestamps', `[pod/karpenter-abc/controller] ${ago(0)} ${json}`],
  ['the same before console encoding', `${ago(0)} ${consoleLine}`],
  ["the container runtime's file", `${ago(0)} stderr F ${json}`],
  ["Fluent Bit's envelope", shipped(json).message],
  ["OpenTelemetry's envelope", JSON.stringify({ body: json, resource: {} })],
  ["Vector's envelope", JSON.stringify({ message: json, source_type: 'kubernetes_logs' })],
  ['CRLF and a byte-order mark', `\ufeff${json}\r\n\r\n`],
  ['gzipped UTF-16', gzipSync(Buffer.from(`\ufeff${json}`, 'utf16le'))],
])('%s gives the error, the time and the commit', async ([, content]) => {
  expect(await recordsIn(content)).toMatchObject([
    { text: expect.stringContaining(error), time: NOW, commit: 'b897114' },
  ]);
});

test('a record that was cut short still gives its error, and costs no other', async () => {
  expect(
    (await recordsIn(`${json.slice(0, -2)}\n\0\xff{\n${json}`)).filter(({ text }) => text.includes(error)),
  ).toHaveLength(2);
});

test('what was logged after the time of the audit is left out, with the lines that follow it', async () => {
  expect(
    await recordsIn([errorLine('then', ago(5)), errorLine('later', ago(-5)), 'its stack'].join('\n'), NOW),
  ).toHaveLength(1);
});

test('no line makes the parser throw', () => {
  const keys = fc.constantFrom(
    'log',
    'body',
    'data',
    'message',
    'kubernetes',
    'resource',
    'time',
    'ts',
    'commit',
    'level',
  );
  const lines = fc.oneof(
    fc.string({ unit: 'binary' }),
    fc.dictionary(keys, fc.jsonValue()).map((value) => JSON.stringify(value)),
  );
  fc.assert(
    fc.property(lines, (line) => typeof parseLine(unwrap(line)).text === 'string'),
    { seed: 1, numRuns: 1000 },
  );
});
