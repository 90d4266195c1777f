import fc from 'fast-check';
import { expect, test } from 'vitest';
import { phraseFinder } from '../../shared/rules/phrase-finder.ts';

const letters = (maxLength) =>
  fc.string({ unit: fc.constantFrom('a', 'a', 'a', 'a', 'a', 'a', 'b', 'é', '€'), size: 'max', maxLength });

test('it finds what a plain search does, in order, whatever text it read before', () => {
  fc.assert(
    fc.property(fc.array(letters(12), { size: 'medium' }), fc.array(letters(60)), (phrases, texts) => {
      const items = phrases.map((phrase, index) => ({ phrase, index }));
      const find = phraseFinder(items, 60);
      for (const text of texts) expect(find(text)).toEqual(items.filter(({ phrase }) => text.includes(phrase)));
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('a phrase at the very end of the longest text is found, though each character takes three bytes', () => {
  expect(phraseFinder([{ phrase: '€€終' }], 10)('€€€€€€€€€終')).toEqual([{ phrase: '€€終' }]);
});
