import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { generatedDocs } from '../scripts/generate/docs.ts';
import { BUILT_IN_RULES } from '../shared/core/rules/rule-set.ts';

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((file) => join(folder, file))
    .filter((file) => /\.\w+$/.test(file));

const generated = await generatedDocs();

test.for(Object.entries(generated))('%s is what npm run generate writes', ([path, content]) => {
  expect(readFileSync(path, 'utf8')).toBe(content);
});

test('every rule has a file of its name, and tests', () => {
  const sources = filesIn('shared/core/rules');
  const tests = filesIn('test/core/rules')
    .map((file) => readFileSync(file, 'utf8'))
    .join('');
  const lacking = BUILT_IN_RULES.filter(
    ({ id }) =>
      !sources.some((file) => file.endsWith(`/${id}.ts`)) || !RegExp(`(?:testRule|describe)\\('${id}'`).test(tests),
  );
  expect(lacking.map(({ id }) => id)).toEqual([]);
});

test('no page is left of a rule that is gone', () => {
  expect(filesIn('docs/rules').filter((page) => !(page in generated))).toEqual([]);
});

test("the manual's links lead somewhere", () => {
  const pages = ['README.md', ...filesIn('docs').filter((file) => file.endsWith('.md'))];
  const targets = pages.flatMap((page) =>
    [...readFileSync(page, 'utf8').matchAll(/\]\((?!https:|#)([^)#]+)/g)].map(([, target]) =>
      join(dirname(page), target),
    ),
  );
  expect(targets.filter((target) => !existsSync(target))).toEqual([]);
});
