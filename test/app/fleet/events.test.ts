import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readEvent } from '../../../shared/app/fleet/events.ts';
import { scopeOf } from '../../../shared/app/fleet/scope.ts';
import { configSchema } from '../../../shared/io/config/schema.ts';
import { alarm, auditRequest, eksCall, metricOf } from '../../support/events.ts';
import { memoryTable } from '../../support/memory-table.ts';

const config = configSchema.parse({ accounts: [123456789012, 444455556666], regions: ['us-west-2', 'eu-west-1'] });
const scope = scopeOf({ partition: 'aws', account: '123456789012', region: 'us-west-2' }, config, memoryTable());
const read = (event) => readEvent(event, 'aws', scope);
const arn = 'arn:aws:eks:us-west-2:123456789012:cluster/prod';

test.for([
  ['a call that has the name', eksCall('CreateAccessEntry', { name: 'prod' })],
  ['a call that has clusterName', eksCall('CreateAccessEntry', { clusterName: 'prod' })],
  ['a tag on a percent-encoded ARN', eksCall('TagResource', { resourceArn: encodeURIComponent(arn) })],
  [
    'an alarm with a math expression and two metrics of one cluster',
    alarm('ALARM', [{}, metricOf('prod'), metricOf('prod')]),
  ],
  ["a request for a cluster in another configured region than the bus's", auditRequest(arn, { region: 'eu-west-1' })],
  ['the alarm on a log', { ...alarm('ALARM'), detail: { ...alarm('ALARM').detail, alarmName: 'karpwatch-log-prod' } }],
])('%s asks for one audit', async ([, event]) => {
  expect(await read(event)).toMatchObject({ eventId: event.id, clusters: [{ id: arn }] });
});

test.for([
  ['a failed call', eksCall('DeleteCluster', null, { detail: { errorCode: 'AccessDenied' } }), 'failed'],
  [
    "karpwatch's own read",
    eksCall('DescribeCluster', { name: 'prod' }, { detail: { readOnly: true } }),
    'changed nothing',
  ],
  [
    'a tag on a node group',
    eksCall('TagResource', { resourceArn: arn.replace('cluster/prod', 'nodegroup/prod/a/b') }),
    'no EKS cluster',
  ],
  ['a name that is none', eksCall('CreateCluster', { name: '../x' }), 'no EKS cluster'],
  [
    'a region that is not configured',
    eksCall('CreateCluster', { name: 'prod' }, { region: 'ap-south-1' }),
    'ap-south-1 is not configured',
  ],
  [
    'an account that is not configured',
    eksCall('CreateCluster', { name: 'prod' }, { account: '999999999999' }),
    '999999999999 is not configured',
  ],
  ["another account's request for our cluster", auditRequest(arn, { account: '444455556666' }), 'does not own it'],
  [
    "a request for another account's cluster",
    auditRequest(arn.replace('123456789012', '444455556666')),
    'does not own it',
  ],
  ['an alarm that has cleared', alarm('OK', [metricOf('prod')]), 'not firing'],
  ['a composite alarm', alarm('ALARM', undefined), 'no EKS cluster'],
  ["an ECS cluster's alarm", alarm('ALARM', [metricOf('prod', 'AWS/ECS')]), 'no EKS cluster'],
])('%s is ignored, with the reason', async ([, event, reason]) => {
  expect(await read(event)).toEqual({ ignored: expect.stringContaining(reason) });
});

test('an upgrade of Kubernetes says where it is going', async () => {
  const upgradingTo = async (call, version) => (await read(eksCall(call, { name: 'prod', version }))).upgradingTo;
  expect(await upgradingTo('UpdateClusterVersion', '1.34')).toBe('1.34');
  expect([await upgradingTo('UpdateClusterVersion', 'next'), await upgradingTo('CreateCluster', '1.34')]).toEqual([
    undefined,
    undefined,
  ]);
});

test('no detail makes it throw', async () => {
  const kinds = fc.constantFrom(eksCall('x'), alarm('ALARM'), auditRequest(arn));
  await fc.assert(
    fc.asyncProperty(kinds, fc.jsonValue(), async (event, detail) => 'ignored' in (await read({ ...event, detail }))),
    { seed: 1 },
  );
});
