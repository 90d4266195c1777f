import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { generatedDocs } from '../scripts/generate/docs.ts';

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((file) => join(folder, file))
    .filter((file) => /\.\w+$/.test(file));

const generated = await generatedDocs();

test.for(Object.entries(generated))('%s is what npm run generate writes', ([path, content]) => {
  expect(readFileSync(path, 'utf8')).toBe(content);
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
