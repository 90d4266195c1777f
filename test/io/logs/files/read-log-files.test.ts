import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { ENCODINGS } from '../../../bench/generated-log.ts';
import { errorLine, shipped } from '../../../support/log-lines.ts';
import { ago, NOW } from '../../../support/objects.ts';
import { recordsOf, textsOf } from '../parse/read-log.ts';

const record = (minutes, level, message, fields) => ({
  level,
  time: new Date(ago(minutes)).toISOString(),
  logger: 'controller.provisioner',
  message,
  commit: 'b897114',
  ...fields,
});
const RECORDS = [
  record(3, 'INFO', 'found {2} pod(s) in 40µs', { Pods: 'shop/web' }),
  record(2, 'ERROR', 'Reconciler error', { NodePool: { name: 'gpu' }, tags: [{ a: 1 }], error: 'secret "a", b; c' }),
  record(1, 'ERROR', 'could not schedule pod', { error: 'no instance type\nmet the requirements' }),
];
const EXPECTED = RECORDS.map((fields) => ({
  text: [fields.message, fields.error].filter(Boolean).join(': '),
  time: Date.parse(fields.time),
  level: fields.level,
  commit: 'b897114',
  fields,
}));

const STAMP = '2026-01-02T03:04:05.123456789Z';
const each = (wrap) => (lines) => lines.map(wrap).join('\n');
const pretty = (value) => JSON.stringify(value, null, 2);
const quoted = (cell) => `"${cell.replaceAll('"', '""')}"`;
const insightsTime = (index) => RECORDS[index].time.replace('T', ' ').replace('Z', '');
const eventsOf = (lines) =>
  lines.map((line, index) => ({
    logStreamName: shipped(line).stream,
    timestamp: Date.parse(RECORDS[index].time),
    message: shipped(line).message,
  }));
const newestFirst = (lines, row) => lines.map((line, index) => row(insightsTime(index), line)).reverse();

const FORMS = {
  'as it is': each((line) => line),
  'with CRLF and a byte-order mark': (lines) => `\ufeff${lines.join('\r\n')}\r\n\r\n`,
  'with CR alone': (lines) => lines.join('\r'),
  'in gzipped UTF-16': (lines) => gzipSync(Buffer.from(`\ufeff${lines.join('\r\n')}`, 'utf16le')),
  'in big-endian UTF-16 with no mark': (lines) => Buffer.from(lines.join('\n'), 'utf16le').swap16(),
  'with colour codes': each((line) => line.replace(/INFO|ERROR/, '\x1b[1;31m$&\x1b[0m')),
  'with spaces for tabs': each((line) => line.replaceAll('\t', ' ')),
  'with no-break spaces': each((line) => line.replaceAll(' ', '\u00a0')),
  indented: each((line) => `    ${line}`),
  'joined by spaces': (lines) => lines.join(' '),
  'joined by nothing': (lines) => lines.join(''),
  'joined, with stamps': (lines) => lines.map((line) => `${STAMP} ${line}`).join(' '),
  'from kubectl logs --prefix --timestamps': each((line) => `[pod/karpenter-abc/controller] ${STAMP} ${line}`),
  'from stern': each((line) => `karpenter-abc controller ${line}`),
  'from stern -A --timestamps, in colour': (lines) =>
    [
      '+ kube-system karpenter-abc › controller',
      ...lines.map((line) => `kube-system \x1b[32mkarpenter-abc\x1b[0m controller ${STAMP} ${line}`),
    ].join('\n'),
  'from stern -o json': each((message) =>
    JSON.stringify({ message, nodeName: 'a', namespace: 'b', podName: 'karpenter-abc', containerName: 'controller' }),
  ),
  "after a viewer's local time": each((line) => `2026-01-02 12:04:05.123\t${line}`),
  "in the runtime's file": each((line) => `${STAMP} stdout F ${line}`),
  'cut by the runtime': each((line) =>
    [`P ${line.slice(0, 30)}`, `P ${line.slice(30, 90)}`, `F ${line.slice(90)}`]
      .map((piece) => `${STAMP} stdout ${piece}`)
      .join('\n'),
  ),
  'cut, with the mark in the envelope': each((line) =>
    [
      { _p: 'P', log: line.slice(0, 70) },
      { _p: 'F', log: line.slice(70) },
    ]
      .map((piece) => JSON.stringify(piece))
      .join('\n'),
  ),
  "in Docker's file": each((line) => JSON.stringify({ log: `${line}\n`, stream: 'stdout', time: STAMP })),
  "in Fluent Bit's envelope": each((line) => shipped(line).message),
  "in Fluent Bit's envelope, pretty-printed": each((line) => pretty(JSON.parse(shipped(line).message))),
  "in Fluent Bit's envelope, with a list's commas": each((line) => `${shipped(line).message},`),
  "in OpenTelemetry's envelope": each((body) => JSON.stringify({ body, resource: {} })),
  "in Vector's envelope": each((message) => JSON.stringify({ message, source_type: 'kubernetes_logs' })),
  'from aws logs tail': each(
    (line) => `2026-01-02T03:04:05.123000+00:00 ${shipped(line).stream} ${shipped(line).message}`,
  ),
  'from aws logs tail, with no envelope': each((line) => `2026-01-02T03:04:05+00:00 otel-logs ${line}`),
  'from aws logs tail --format short': each((line) => `2026-01-02T03:04:05 ${line}`),
  'from filter-log-events': (lines) => pretty({ events: eventsOf(lines), searchedLogStreams: [] }),
  'from filter-log-events, a page at a time': (lines) =>
    eventsOf(lines)
      .map((event) => pretty({ events: [event] }))
      .join('\n'),
  'from filter-log-events, an event a line': (lines) =>
    eventsOf(lines)
      .map((event) => JSON.stringify(event))
      .join('\n'),
  'from filter-log-events --query events[].message': pretty,
  'from filter-log-events --output text': (lines) =>
    eventsOf(lines)
      .map(({ logStreamName, message, timestamp }) =>
        ['EVENTS', '3'.repeat(56), timestamp, logStreamName, message, timestamp].join('\t'),
      )
      .join('\n'),
  "from the console's CSV": (lines) =>
    ['timestamp,message', ...eventsOf(lines).map(({ timestamp, message }) => `${timestamp},${quoted(message)}`)].join(
      '\n',
    ),
  "from Logs Insights' CSV": (lines) =>
    ['@timestamp,@message', ...newestFirst(lines, (time, line) => `${time},${quoted(line)}`)].join('\r\n'),
  "from Logs Insights' CSV of the log column, saved with semicolons": (lines) =>
    ['@timestamp;log', ...newestFirst(lines, (time, line) => `${time};${quoted(line)}`)].join('\r\n'),
  "from Logs Insights' CSV, under a title and with its header retyped": (lines) =>
    [
      'sep=,',
      'Our "log",,',
      ',,',
      '@TIMESTAMP , "@Message",',
      '  ',
      ...newestFirst(lines, (time, line) => `${time}, ${quoted(line)},`),
    ].join('\r\n'),
  "from Logs Insights' CSV, with tabs and in a code fence": (lines) =>
    [
      '```csv',
      '@log\t@timestamp\t@message',
      ...newestFirst(lines, (time, line) => `\t${time}\t${quoted(line)}`),
      '```',
    ].join('\n'),
  'from filter-log-events, with its prompt and in a code fence': (lines) =>
    ['```', '$ aws logs filter-log-events', pretty({ events: eventsOf(lines) }), '```'].join('\n'),
  "from Logs Insights' JSON": (lines) =>
    pretty(newestFirst(lines, (time, line) => ({ '@timestamp': time, '@message': JSON.parse(shipped(line).message) }))),
  'from get-query-results': (lines) =>
    pretty({
      results: newestFirst(lines, (time, line) => [
        { field: '@timestamp', value: time },
        { field: '@message', value: line },
      ]),
    }),
};

describe.for(Object.entries(ENCODINGS))('a %s log gives the same records', ([, encode]) => {
  test.for(Object.entries(FORMS))('%s', async ([, form]) => {
    expect(await recordsOf(form(RECORDS.map(encode)))).toEqual(EXPECTED);
  });
});

test.for([
  ['pretty-printed', RECORDS.map(pretty).join('\n')],
  ['pretty-printed and indented', RECORDS.map(pretty).join('\n').replace(/^/gm, '  ')],
  ['gathered in an array', pretty(RECORDS)],
  ['copied from a list, with their commas', RECORDS.map((fields) => `  ${JSON.stringify(fields)},`).join('\n')],
  ["after grep's label", RECORDS.map((fields) => `old.log:${JSON.stringify(fields)}`).join('\n')],
  [
    'from stern -o ppextjson',
    RECORDS.map((message) => pretty({ pod: 'karpenter-abc', container: 'controller', message })).join('\n'),
  ],
])('JSON records read the same %s', async ([, content]) => {
  expect(await recordsOf(content)).toEqual(EXPECTED);
});

test("Docker's partial lines are rejoined", async () => {
  const line = `${errorLine('x'.repeat(20_000), ago(0))}\n`;
  const pieces = [line.slice(0, 16_384), line.slice(16_384)].map((log) => JSON.stringify({ log, stream: 'stdout' }));
  expect(await textsOf(pieces.join('\n'))).toEqual([`Reconciler error: ${'x'.repeat(20_000)}`]);
});

test('what was logged after the time of the audit is left out, with the lines that follow it', async () => {
  const log = [errorLine('then', ago(5)), errorLine('later', ago(-5)), 'its stack'].join('\n');
  expect(await textsOf(log, { until: NOW })).toEqual(['Reconciler error: then']);
});

test('a klog line with no neighbour takes its year from the time of the audit', async () => {
  const line = '[pod/karpenter-a/controller] E1230 08:00:00.000000  1 a.go:1] x';
  const [{ time }] = await recordsOf(line, { until: Date.parse('2031-01-02T00:00Z') });
  expect(time).toBe(Date.parse('2030-12-30T08:00Z'));
});

describe('in a file of several pods', () => {
  const from = (pod, container, line) => `[pod/${pod}/${container}] ${line}`;
  const signed = (error) => errorLine(error, ago(0), '1.0.2');
  const unsigned = JSON.stringify({ level: 'error', msg: 'failed calling webhook' });

  test("one pod's lines do not break another's panic", async () => {
    const log = [
      from('karpenter-a', 'controller', 'panic: boom'),
      from('karpenter-b', 'controller', signed('other')),
      from('karpenter-a', 'controller', 'goroutine 1 [running]:'),
    ];
    expect(await textsOf(log.join('\n'))).toEqual(['panic: boom\ngoroutine 1 [running]:', 'Reconciler error: other']);
  });

  test('no other workload or sidecar is accepted, even if it comes first and writes as Karpenter does', async () => {
    const log = [
      from('mimic-a', 'controller', signed('forged')),
      from('mimic-a', 'controller', signed('forged')),
      from('karpenter-a', 'istio-proxy', unsigned),
      from('karpenter-a', 'controller', signed('real')),
    ];
    expect(await textsOf(log.join('\n'))).toEqual(['Reconciler error: real']);
  });

  test.for([
    ['stern', (pod, container, lines) => lines.map((line) => `${pod} ${container} ${line}`)],
    ['stern -A', (pod, container, lines) => lines.map((line) => `kube-system ${pod} ${container} ${line}`)],
    [
      'stern -o json',
      (podName, containerName, lines) => lines.map((message) => JSON.stringify({ message, podName, containerName })),
    ],
    [
      'cluster-info dump',
      (pod, container, lines) => [
        pretty({ kind: 'EventList', items: [{ message: 'denied' }] }).slice(2),
        `==== START logs for container ${container} of pod kube-system/${pod} ====`,
        ...lines,
        `==== END logs for container ${container} of pod kube-system/${pod} ====`,
      ],
    ],
  ])("%s tells another pod's lines from the controller's, in any encoding", async ([, form]) => {
    const log = [
      ...form('balancer-a', 'main', [
        unsigned,
        errorLine('denied', ago(0)),
        'E0102 03:04:05.000000 1 a.go:1] x',
        'plain',
      ]),
      ...form('karpenter-a', 'controller', [signed('real'), 'panic: boom']),
    ];
    expect(await textsOf(log.join('\n'))).toEqual(['Reconciler error: real', 'panic: boom']);
  });

  test("with no labels, another program's format and kubectl's own errors are left out", async () => {
    const log = [unsigned, 'error: You must be logged in to the server (Unauthorized)', signed('real')];
    expect(await textsOf(log.join('\n'))).toEqual(['Reconciler error: real']);
  });

  test("a sentence is not taken for stern's label", async () => {
    const sentence = 'nodeclaim default-x2m8q failed to launch';
    expect(await textsOf(`${signed('real')}\n${sentence}`)).toEqual(['Reconciler error: real', sentence]);
  });

  test('Karpenter under another name is known by its commit and logger', async () => {
    const log = [
      from('argocd-a', 'main', unsigned),
      from('scaler-a', 'main', 'plain'),
      from('scaler-a', 'main', signed('real')),
    ];
    expect(await textsOf(log.join('\n'))).toEqual(['plain', 'Reconciler error: real']);
  });

  test("a stream's name overrides an envelope that the pod printed", async () => {
    const forged = {
      logStreamName: shipped('', { pod: 'mimic-a' }).stream,
      message: shipped(signed('forged')).message,
    };
    const real = { logStreamName: shipped('').stream, message: signed('real') };
    expect(await textsOf(pretty({ events: [forged, real] }))).toEqual(['Reconciler error: real']);
  });

  test('the API server is accepted only about Karpenter', async () => {
    const events = ['karpenter.sh', 'example.com'].map((group) => ({
      logStreamName: 'kube-apiserver-0a1b',
      message: `E0102 03:04:05.000000  9 cacher.go:1] conversion webhook for ${group}/v1 failed`,
    }));
    const own = { logStreamName: shipped('').stream, message: signed('real') };
    expect((await textsOf(pretty({ events: [...events, own] }))).sort()).toEqual([
      'Reconciler error: real',
      'conversion webhook for karpenter.sh/v1 failed',
    ]);
  });

  test("a node's file is attributed by its name", async () => {
    const name = `argocd-a_argocd_main-${'ab'.repeat(32)}.log`;
    await expect(recordsOf(unsigned, { name })).rejects.toThrow('contains no line that looks like a Karpenter log');
  });
});

test.for([
  ['prose', 'Dear team,\nnothing works.'],
  ['binary data', Buffer.from([0x50, 0x4b, 3, 4, 0xff, 0, 0xfe])],
  ['a dump', pretty({ kind: 'List', items: Array(2000).fill({ message: 'ready', status: 'True' }) })],
  ['an export with no lines in it', pretty([{ '@timestamp': '2026-01-02 03:04:05.000', count: 3 }])],
  ["an export of other pods' lines", shipped('{"level":"error","msg":"x"}', { pod: 'argocd-a' }).message],
])('%s is an error, not a quiet log', async ([, content]) => {
  await expect(recordsOf(content)).rejects.toThrow('contains no line that looks like a Karpenter log');
});

test.for([
  ['JSON', '{"events": [{"message": "a'],
  ['CSV', '@timestamp,@message\n1,"a'],
])('a %s export that was cut short is refused', async ([format, content]) => {
  await expect(recordsOf(content)).rejects.toThrow(`is not a valid ${format} export`);
});

test.for(Object.entries(ENCODINGS))(
  'a CSV export of a %s log that has lost its header is refused',
  async ([, encode]) => {
    const rows = newestFirst(RECORDS.map(encode), (time, line) => `${time},${quoted(line)}`);
    await expect(recordsOf(rows.join('\n'))).rejects.toThrow('no header row names a column @message');
  },
);

test('an export that has lost its messages is refused', async () => {
  await expect(recordsOf('@timestamp,@message\n2026-01-02 03:04:05.000,\n')).rejects.toThrow('messages are all empty');
});

test('a line of a log that reads like a header is no header', async () => {
  expect(await textsOf(`${errorLine('x', ago(0))}\nmessage\n`)).toEqual(['Reconciler error: x', 'message']);
});

test.for(['', '\n \n', '{"events": []}'])('%j is a quiet log', async (content) => {
  expect(await recordsOf(content)).toEqual([]);
});
