import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { parseDocuments } from '../../../shared/io/files/documents.ts';
import { MAX_DEPTH, MEGABYTE } from '../../../shared/io/files/limits.ts';
import { fileWith, karpwatch } from '../../support/command-line.ts';

const nestedJson = (depth) => `${'{"a":'.repeat(depth)}1${'}'.repeat(depth)}`;
const nestedYaml = (depth) => `${'- '.repeat(depth)}1`;
const laughs = Array.from(
  { length: 12 },
  (_, level) => `l${level}: &l${level} [${Array(9).fill(level ? `*l${level - 1}` : 'ha')}]`,
).join('\n');

const TOO_DEEP = 'nests deeper than the limit of 200 levels';

test.for([
  ['--snapshot', 'deep JSON', () => nestedJson(100_000), TOO_DEEP],
  ['--snapshot', 'deep YAML', () => nestedYaml(100_000), TOO_DEEP],
  ['--snapshot', 'deep YAML in flow style', () => `a: ${'['.repeat(100_000)}`, TOO_DEEP],
  ['--snapshot', 'YAML that contains itself', () => '&a [*a]', TOO_DEEP],
  ['--snapshot', 'aliases of aliases', () => laughs, 'expand past the limit of 1000 copies'],
  ['--snapshot', 'a host of aliases', () => `- &a 1\n${'- *a\n'.repeat(1001)}`, 'limit of 1000 YAML aliases'],
  ['--snapshot', 'a giant YAML file', () => 'a: 1\n'.repeat(4 * MEGABYTE), 'limit of 16 MB for YAML'],
  ['--snapshot', 'a gzip bomb', () => gzipSync(' '.repeat(20 * MEGABYTE)), 'limit of 500 times its size'],
  ['--snapshot', 'large JSON that was cut short', () => `[${'1,'.repeat(MEGABYTE)}`, 'as if cut short'],
  ['--config', 'a giant file', () => '#'.repeat(MEGABYTE + 1), 'over the limit of 1 MB'],
  ['--config', 'aliases of aliases', () => laughs, 'expand past the limit of 1000 copies'],
  ['--config', 'a key that is set twice', () => 'a: 1\na: 2', 'duplicated mapping key at line 2, column 1'],
  ['--logs', 'a giant line', () => `${'x'.repeat(4 * MEGABYTE + 1)}\n`, 'longer than the limit of 4 MB'],
  ['--logs', 'a deep record', () => nestedJson(100_000), TOO_DEEP],
  ['--logs', 'a deep export', () => '['.repeat(100_000), TOO_DEEP],
  ['--logs', 'a gzip bomb', () => gzipSync('\n'.repeat(20 * MEGABYTE)), 'limit of 500 times its size'],
])('%s refuses %s in one line', async ([flag, , content, reason]) => {
  const { stderr, exitCode } = await karpwatch('audit', flag, fileWith(content()), '--logs', fileWith(''));
  expect(stderr.trimEnd().split('\n')).toEqual([expect.stringContaining(reason)]);
  expect(exitCode).toBe(2);
});

test.for([
  ['JSON', nestedJson],
  ['YAML', nestedYaml],
])('%s is read at the limit of depth, and refused one level below', ([, nested]) => {
  expect(parseDocuments(nested(MAX_DEPTH), 'dump')).toHaveLength(1);
  expect(() => parseDocuments(nested(MAX_DEPTH + 1), 'dump')).toThrow(TOO_DEEP);
});

test('brackets in strings are not nesting, and stars in text are not aliases', () => {
  const brackets = `\\"${'['.repeat(500)}`;
  expect(parseDocuments(`${JSON.stringify([brackets])}\n---\n[1]`, 'dump')).toEqual([[brackets], [1]]);
  expect(parseDocuments('- |\n  *a\n'.repeat(1001), 'dump')).toEqual([Array(1001).fill('*a\n')]);
});

test('1,000 aliases of one object are read', () => {
  expect(parseDocuments(`- &a {b: 1}\n${'- *a\n'.repeat(1000)}`, 'dump')).toEqual([Array(1001).fill({ b: 1 })]);
});
