import fc from 'fast-check';
import { expect, test } from 'vitest';
import { classifierFor } from '../../../shared/core/matching/classifier.ts';

test('a text goes to the first rule whose phrase it holds, however the phrases overlap', () => {
  const letters = (maxLength) => fc.string({ unit: fc.constantFrom('a', 'b', '.', '|', '\\'), maxLength });
  const rules = fc.array(fc.tuple(letters(4), fc.boolean()));
  fc.assert(
    fc.property(rules, fc.array(letters(12)), (phrases, texts) => {
      const classify = classifierFor(
        phrases.map(([phrase, agrees], id) => ({ id, signatures: [{ phrase, when: () => agrees }] })),
      );
      for (const text of texts) {
        const first = phrases.findIndex(([phrase, agrees]) => agrees && text.includes(phrase));
        expect(classify({ text })?.rule.id ?? -1).toBe(first);
      }
    }),
    { seed: 1, numRuns: 500 },
  );
});

test("a signature's own fields beat its rule's, and empty ones are left out", () => {
  const classify = classifierFor([
    {
      id: 'rule',
      signatures: [{ phrase: 'pool', pattern: /pool (?<pool>\w+)(?<zone> in \w+)?/, means: { kind: 'limit' } }],
      fieldsOf: () => ({ pool: 'other', kind: 'other', claim: '' }),
    },
  ]);
  expect(classify({ text: 'pool gpu' }).fields).toStrictEqual({ pool: 'gpu', kind: 'limit' });
});

test('records with one text are still told apart by what else they hold', () => {
  const classify = classifierFor([
    { id: 'fatal', signatures: [{ phrase: 'failed', when: ({ level }) => level === 'FATAL' }] },
    {
      id: 'other',
      signatures: [{ phrase: 'failed' }],
      details: [/in (?<zone>\w+)/, /(?<zone>failed)/],
      fieldsOf: ({ fields }) => ({ pool: fields.pool }),
    },
  ]);
  const matches = [
    ['ERROR', 'gpu'],
    ['FATAL', 'gpu'],
    ['ERROR', 'batch'],
  ].map(([level, pool]) => classify({ text: 'failed in a', level, fields: { pool } }));
  expect(matches.map(({ rule, fields }) => [rule.id, fields])).toEqual([
    ['other', { pool: 'gpu', zone: 'a' }],
    ['fatal', {}],
    ['other', { pool: 'batch', zone: 'a' }],
  ]);
});
