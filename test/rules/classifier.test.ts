import fc from 'fast-check';
import { expect, test } from 'vitest';
import { classifierFor } from '../../shared/rules/classifier.ts';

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
