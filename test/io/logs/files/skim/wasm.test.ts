import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { COMPILED_SKIMMER, compiledSkimmer } from '../../../../../scripts/compiled-skimmer.ts';
import { skimmerFor } from '../../../../../shared/io/logs/files/skim/skim.ts';

const SEEDED = { seed: 1, numRuns: 300 };

const lineWith = (text) => `{"level":"INFO","time":"2026-01-02T03:04:05.000Z","message":"${text}"}\n`;

/** Which of these are kept from the middle of a run. */
function keptOf(texts, routinePhrases) {
  const { skim } = skimmerFor({ routinePhrases, until: Number.POSITIVE_INFINITY });
  return skim(Buffer.from(['', ...texts, '', ''].map(lineWith).join(''))).slice(1, -2);
}

const soupOf = (units, limits) => fc.string({ unit: fc.constantFrom(...units), size: 'max', ...limits });

test('the WebAssembly is what npm run generate writes', async () => {
  expect(readFileSync(COMPILED_SKIMMER, 'utf8')).toBe(await compiledSkimmer());
});

test('a line is kept just where a plain search finds a phrase, of any length', () => {
  const letters = (limits) => soupOf([...'xxxxxxxxxy'], limits);
  const phrases = fc.array(
    fc.oneof(letters({ minLength: 1, maxLength: 24 }), letters({ minLength: 60, maxLength: 100 })),
    {
      maxLength: 3,
    },
  );
  fc.assert(
    fc.property(
      phrases,
      fc.array(fc.tuple(letters({ maxLength: 70 }), fc.nat(5), letters({ maxLength: 3 }))),
      (sought, parts) => {
        const texts = parts.map(([before, which, after]) => before + (sought[which] ?? '') + after);
        const wanted = texts.filter((text) => sought.some((phrase) => text.includes(phrase)));
        const routinePhrases = sought.map((phrase) => ({ phrase }));
        expect(keptOf(texts, routinePhrases)).toEqual(wanted.map(lineWith));
      },
    ),
    SEEDED,
  );
});

test('a line is kept just where it holds a level, a colour code or a no-break space', () => {
  const marks = ['ERROR', 'WARN', 'FATAL', '\x1b', '\u00a0'];
  const nearMisses = ['ERRO', 'RROR', 'WAR', 'ARN', 'ATAL', 'R', 'L', 'µ', '\t', '\0', 'some padding '];
  const texts = fc.array(soupOf([...marks, ...nearMisses, ...nearMisses, ...nearMisses], { maxLength: 8 }));
  fc.assert(
    fc.property(texts, (all) => {
      const wanted = all.filter((text) => marks.some((mark) => text.includes(mark)));
      expect(keptOf(all, [])).toEqual(wanted.map(lineWith));
    }),
    SEEDED,
  );
});

test.for([
  ['"Node":{"name":"ip-10-0-0-1.ec2.internal"}', false],
  ['"Node": {"name": "i-0a1"}', false],
  ['"Node":{"name":""},"node":"a"', false],
  ['"Node":{"name":""}', true],
  ['"Node":{"name":"-a"}', true],
  ['"Node":{"name":"not a name"}', true],
  ['"Node":{"kind":"a"}', true],
  ['"NodeClaim":{"name":"a"}', true],
  ['"a":1} {"level":"DEBUG","Node":{"name":"a"}', true],
])('after a phrase that a named node rules out, %s leaves the line kept: %s', ([fields, isKept]) => {
  for (const phrase of ['deleted nodeclaim', 'deleted']) {
    const kept = keptOf([`${phrase}",${fields},"last":"`], [{ phrase, unlessNaming: ['Node', 'node'] }]);
    expect(kept).toHaveLength(isKept ? 1 : 0);
  }
});

test('what a longer block left behind is no part of a shorter one', () => {
  const { skim } = skimmerFor({ routinePhrases: [{ phrase: 'no nodepools found' }], until: Number.POSITIVE_INFINITY });
  const line = lineWith('no nodepools found');
  for (const lines of [1, 3, 3000, 2]) expect(skim(Buffer.from(line.repeat(lines)))).toEqual(Array(lines).fill(line));
  expect(skim(Buffer.from(line.slice(0, 70)))).toEqual([line.slice(0, 70)]);
  expect(skim(Buffer.alloc(0))).toEqual([]);
});
