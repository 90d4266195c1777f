import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { describeIssues } from '../../../shared/base/errors.ts';
import { unread } from '../../../shared/core/model/read.ts';
import { unreadState } from '../../../shared/core/model/state.ts';
import { readiness, readinessSchema, targetSchema } from '../../../shared/core/preflight/readiness.ts';
import { ruleSetFor } from '../../../shared/core/rules/rule-set.ts';
import { liveState } from '../../support/audits.ts';
import { foreignWebhooks } from '../../support/objects.ts';
import { soundCluster } from '../../support/preflight.ts';
import { contextOf } from '../../support/rule-tester.ts';

/** As the fleet's audit reads it: without a survey of pods and nodes. */
const audited = (objects, overrides) =>
  liveState(objects, { kubernetesVersion: '1.30.2', survey: undefined, ...overrides });
const readinessOf = (state, target) => readinessSchema.parse(readiness(contextOf(state), ruleSetFor(), target));

test.for([
  [
    '1.5.0',
    { karpenter: 'latest' },
    { verdict: 'ready', target: { karpenter: '1.14.1', kubernetes: null }, detail: null },
  ],
  ['0.37.8', { karpenter: '1.0' }, { verdict: 'ready', detail: expect.stringContaining('pods and nodes') }],
  [
    '0.37.8',
    { karpenter: '1.14.1' },
    { verdict: 'blocked', blockers: [{ rule: 'crd-stored-version', title: expect.stringContaining('v1beta1') }] },
  ],
  ['1.5.0', { kubernetes: '1.34' }, { verdict: 'blocked', blockers: [{ rule: 'k8s-version-incompatible' }] }],
  ['1.14.1', { karpenter: '1.14.1', kubernetes: '1.30' }, { verdict: 'already-there' }],
  ['1.99.0', { karpenter: '1.8.0', kubernetes: '1.29' }, { verdict: 'already-there' }],
  ['1.14.1', { karpenter: '1.8.0', kubernetes: '1.31' }, { verdict: 'ready' }],
])('%s with the target %o', async ([version, target, expected]) => {
  expect(readinessOf(await audited(soundCluster(version)), target)).toMatchObject(expected);
});

test('a cluster that was not read, or only in part, is never ready', async () => {
  const denied = unread('denied', 'forbidden');
  expect(readinessOf(unreadState(denied), { karpenter: 'latest' })).toMatchObject({ verdict: 'unknown' });
  expect(readinessOf(await audited(soundCluster('1.0.14'), { crds: denied }), { karpenter: 'latest' })).toMatchObject({
    verdict: 'unknown',
    detail: expect.stringContaining('customresourcedefinitions'),
  });
});

test('a cluster without Karpenter is reported as such', async () => {
  expect(readinessOf(await audited(foreignWebhooks()), { karpenter: 'latest' }).verdict).toBe('no-karpenter');
});

test.for([
  ['karpenter: 1.14.1', { karpenter: '1.14.1' }],
  ['karpenter: latest', { karpenter: 'latest' }],
  ['kubernetes: 1.34', { kubernetes: '1.34' }],
  ['{ karpenter: "1.10", kubernetes: "1.30" }', { karpenter: '1.10', kubernetes: '1.30' }],
])('the target %s is read, and reads the same again', ([yaml, target]) => {
  expect(targetSchema.parse(targetSchema.parse(parse(yaml)))).toEqual(target);
});

test.for([
  ['kubernetes: 1.30', /kubernetes: .*in quotes, such as "1.30"/],
  ['karpenter: 1.10', /karpenter: .*"1.10" in quotes/],
  ['karpenter: 1.99.0', /karpenter: expected a Karpenter release from 0.16.0 to /],
  ['{}', /set karpenter, kubernetes or both/],
])('the target %s is refused', ([yaml, message]) => {
  expect(describeIssues(targetSchema.safeParse(parse(yaml)).error)).toMatch(message);
});
