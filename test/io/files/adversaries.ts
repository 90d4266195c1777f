/** Texts of about `size` characters, each of which would make a careless pattern or loop take quadratic time. */
const TIME = '2026-01-02T03:04:05.000Z';
const CONSOLE = `${TIME}\tERROR\tcontroller\t`;

const repeating =
  (unit, before = '', after = '') =>
  (size) =>
    before + unit.repeat(size / unit.length) + after;
const counting =
  (unit, before = '') =>
  (size) =>
    before + Array.from({ length: size / unit(1e5).length }, (_, index) => unit(index)).join('');

export const HOSTILE_LOGS = {
  spaces: repeating(' ', '', 'x'),
  'spaces after a level': repeating(' ', CONSOLE, 'x}'),
  'spaces after a brace': repeating(' ', '{}', 'x'),
  'one long word': repeating('a.', 'panic: x\n\n'),
  'a long logger': repeating('.a', 'controller'),
  'open braces': repeating(' {"', CONSOLE, '}'),
  backslashes: repeating('\\', '{"level":"ERROR","error":"'),
  'unclosed fields': repeating('"error":"', '{"level":"ERROR",'),
  'unclosed colour codes': repeating('\x1b[1;'),
  stamps: repeating(`${TIME} `),
  'joined records': repeating('{"level":"ERROR","message":"x"}'),
  'a long stream name': repeating('containers.a', '{"message":"x","logStreamName":"', '"}'),
  'pieces that never end': repeating(`${TIME} stdout P ${'x'.repeat(20)}\n`),
  'records that never close': repeating('  {\n    "a": 1,\n', '{\n'),
  'messages with no fields': repeating(`${CONSOLE}x\nmore\n`),
  'an endless stack': repeating('main.main()\n', 'panic: x\n'),
  'klog with no year': repeating('E0102 03:04:05.000000 1 a.go:1] x\n'),
  'falling times with no commit': repeating(
    ['3', '4', '5']
      .map((digit) => `${TIME.replace('5', digit)}\tINFO\tcontroller\ta routine line of some length\n`)
      .join(''),
  ),
  'half-written levels': repeating('RRLWAR', CONSOLE, '}'),
  'phrases that are ruled out': repeating(
    `${TIME}\tINFO\tcontroller\t${'deleted nodeclaim '.repeat(200)}\t{"node": "a"}\n`,
  ),
  'a pod a line': counting((index) => `[pod/p${index}/c] x\n`),
  'blank rows under a CSV title': repeating(' \r\n', 'title\r\n@timestamp,@message\r\n'),
  'a CSV cell of quotes': repeating('""', '@timestamp,@message\n1,"', '"'),
};

export const HOSTILE_DOCUMENTS = {
  'spaces between values': repeating(' \n', '{}', '{}'),
  'warnings and fences': repeating('Warning: a\n```\n'),
  'many values': repeating('{"a":1}\n'),
  'many keys': counting((index) => `key${index}: 1\n`),
  'many documents': repeating('---\nkind: Pod\nname: a-name-of-some-length\n'),
  'many anchors': counting((index) => `- &a${index} 1\n`),
  'many errors': repeating('- a key of some length: another: and a value\n'),
  'a scalar of spaces': repeating(' ', 'a: b', 'c'),
  'a scalar of blank lines': repeating(' \n', 'a: "b', 'c"'),
};
