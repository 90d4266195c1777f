import { expect, test } from 'vitest';
import { recordsIn } from '../../../../shared/io/logs/parse/assemble.ts';
import { ERRORS, errorLine, shipped } from '../../../support/log-lines.ts';

const TIME = '2027-01-01T00:00:05.000Z';
const FIELDS = '{"commit": "abc1234", "error": "no \\"x\\""}';
const STACK = [
  'goroutine 7 [running]:',
  'example.com/karpenter/pkg/state.(*Cluster).Sync(0xc000123, {0x2a1, 0xc00?})',
  '\texample.com/karpenter/pkg/state/cluster.go:88 +0x1f',
  'panic({0x1, 0x2})',
  'main.main()',
  'cmd/main.go:12',
  'created by net/http.(*Server).Serve in goroutine 1',
];
const textsIn = (lines) => recordsIn(lines).map(({ text }) => text);

test.for([
  ['no time', `ERROR\tcontroller.node\tfailed\t${FIELDS}`, 'ERROR'],
  ['no logger', `${TIME}\tERROR\tfailed\t${FIELDS}`, 'ERROR'],
  ['no time or level', `controller.node\tfailed\t${FIELDS}`, undefined],
  ['a caller', `${TIME}\tERROR\tcontroller\tnode/node.go:12\tfailed\t${FIELDS}`, 'ERROR'],
  ['its fields on the next line', `${TIME}\tERROR\tcontroller\tfailed\n\t${FIELDS}`, 'ERROR'],
])('a console record with %s gives its message and fields', ([, text, level]) => {
  expect(recordsIn(text.split('\n'))).toMatchObject([{ text: 'failed: no "x"', level, commit: 'abc1234' }]);
});

test('a console message of many lines is one record, with the fields that end it', () => {
  const lines = `${TIME}\tERROR\twebhook\t${ERRORS.panic()}\t{"commit": "abc1234"}`.split('\n');
  expect(recordsIn(lines)).toMatchObject([{ text: ERRORS.panic(), level: 'ERROR', commit: 'abc1234' }]);
});

test.for([
  ['bare', (lines) => lines],
  ['an event a line', (lines) => lines.map((line) => shipped(line).message)],
  ['all in one event', (lines) => [shipped(lines.join('\n')).message]],
])('a panic is one record with no level, at the time of the record before it: %s', ([, carry]) => {
  const message = ['panic: two', 'lines', '[signal SIGSEGV: segmentation violation]'];
  const records = recordsIn(carry([errorLine('before', TIME), ...message, '', ...STACK, 'unrelated words']));
  expect(records.slice(1)).toEqual([
    { text: [...message, ...STACK].join('\n'), time: Date.parse(TIME) },
    { text: 'unrelated words', time: Date.parse(TIME) },
  ]);
});

test('a dump of every goroutine stays one record of bounded length', () => {
  const texts = textsIn(['fatal error: concurrent map writes', ...Array(5000).fill(STACK).flat()]);
  expect(texts.map(({ length }) => length < 70_000)).toEqual([true]);
});

test("an error's causes join it, and other lines do not", () => {
  const error = ['ERROR controller pricing failed', 'caused by: timeout', '\tstatus code: 400, request id: 1'];
  expect(textsIn([...error, 'something else'])).toEqual([
    'pricing failed\ncaused by: timeout\n\tstatus code: 400, request id: 1',
    'something else',
  ]);
});

test('a klog line takes its level from its letter, and its year from the nearest line on either side', () => {
  const records = recordsIn([
    'W1231 23:59:58.000000       1 reflector.go:424] old year',
    errorLine('dated', TIME),
    'E0101 00:00:09.000000       1 reflector.go:140] new year',
  ]);
  expect([records[0], records[2]]).toMatchObject([
    { text: 'old year', level: 'WARN', time: Date.parse('2026-12-31T23:59:58Z') },
    { text: 'new year', level: 'ERROR', time: Date.parse('2027-01-01T00:00:09Z') },
  ]);
});

test('console, klog and Go lines that were pasted as one line are split', () => {
  const line = `2027/01/01 00:00:01 one I0101 00:00:02.000000 1 a.go:1] two ${TIME} ERROR controller three {"commit": "a"}`;
  expect(textsIn([line])).toEqual(['one', 'two', 'three']);
});

test('a record that was cut short keeps what came before the cut, and the next record is intact', () => {
  const line = errorLine('secret "a" is missing', TIME, '1.0.2');
  expect(recordsIn([line.slice(0, -10), '{', line])).toMatchObject([
    { text: 'Reconciler error: secret "a" is', level: 'ERROR', time: Date.parse(TIME), commit: 'b897114' },
    { text: '{' },
    { text: 'Reconciler error: secret "a" is missing' },
  ]);
});

test('a cut line is rejoined across the other channel, and not with the next record if its end was lost', () => {
  const line = errorLine('whole', TIME);
  const lines = [
    `stdout P ${line.slice(0, 9)}`,
    'stderr F between',
    `stdout F ${line.slice(9)}`,
    'stdout P lost',
    `stdout F ${line}`,
  ];
  expect(textsIn(lines.map((piece) => `${TIME} ${piece}`))).toEqual([
    'between',
    'Reconciler error: whole',
    'lost',
    'Reconciler error: whole',
  ]);
});
