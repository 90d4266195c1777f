import { expect, test } from 'vitest';
import { minutes } from '../../../shared/base/time.ts';
import { MatchAggregator } from '../../../shared/core/matching/aggregator.ts';
import { BUILT_IN_RULES } from '../../../shared/core/rules/rule-set.ts';
import { ERRORS } from '../../support/log-lines.ts';

function aggregate(minutesSeen, text = () => ERRORS.rejected()) {
  const aggregator = new MatchAggregator(BUILT_IN_RULES);
  for (const minute of minutesSeen) aggregator.add({ text: text(minute), time: minutes(minute) });
  return aggregator;
}

test.for([[[1, 2, 2, 9]], [[9, 2, 2, 1]], [[1, 9, 2, 2]]])(
  'lines at minutes %j make the same sighting in any order',
  ([order]) => {
    expect(aggregate(order).logMatches).toMatchObject([
      { count: 4, first: minutes(1), last: minutes(9), activeMinutes: 3 },
    ]);
  },
);

test('a line that arrives late joins the episodes on both sides of it', () => {
  expect(aggregate([1, 30, 15]).logMatches).toMatchObject([{ count: 3, first: minutes(1) }]);
});

test('a routine record counts only for the signatures that are logged routinely', () => {
  const aggregator = new MatchAggregator(BUILT_IN_RULES);
  const add = (text, level) => aggregator.add({ text, level, fields: {} });
  expect([add(ERRORS.rejected(), 'INFO'), add('no nodepools found', 'INFO'), add(ERRORS.rejected(), 'WARN')]).toEqual([
    false,
    true,
    true,
  ]);
});

test("last week's episode does not make today's look a week old", () => {
  expect(aggregate([1, 2, 10_000]).logMatches).toMatchObject([{ count: 1, first: minutes(10_000) }]);
});

test('of endless different objects, the newest are kept whole and the others still count', () => {
  const { logMatches } = aggregate([...Array(500).keys()], (minute) => ERRORS.noGroup(`claim-${minute}`));
  expect(logMatches).toHaveLength(51);
  expect(logMatches[0]).toMatchObject({ count: 450, first: 0 });
  expect(logMatches.at(-1).fields.name).toBe('claim-499');
});

test('a file audited twice is counted once, and fresh lines from a cursor are added', () => {
  const countAfter = (distinct) => {
    const aggregator = aggregate([1, 2]);
    aggregator.addStored(aggregate([1, 2]).logMatches, distinct);
    return aggregator.logMatches[0].count;
  };
  expect([countAfter(false), countAfter(true)]).toEqual([2, 4]);
});

test('a stored sighting is the same as a fresh one, whatever the order of its fields', () => {
  const aggregator = aggregate(
    [2],
    () => 'InsufficientInstanceCapacity: no sufficient m5.large capacity in the Zone you requested (a)',
  );
  const [fresh] = aggregator.logMatches;
  expect(Object.keys(fresh.fields)).toEqual(['instanceType', 'zone']);
  aggregator.addStored([{ ...fresh, fields: { zone: 'a', instanceType: 'm5.large' } }], true);
  expect(aggregator.logMatches).toMatchObject([{ count: 2 }]);
});

test("a NodePool is one sighting, whether the record's keys name it or only its text", () => {
  const aggregator = new MatchAggregator(BUILT_IN_RULES);
  const text = 'could not schedule pod: all available instance types exceed limits for nodepool: "gpu"';
  const Pod = { name: 'web-0', namespace: 'shop' };
  aggregator.add({ text, fields: { Pod } });
  aggregator.add({ text, fields: { Pod, NodePool: { name: 'gpu' } } });
  expect(aggregator.logMatches).toMatchObject([{ fields: { nodePool: 'gpu', workload: 'shop/web' }, count: 2 }]);
});
