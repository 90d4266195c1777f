import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readEvent } from '../../shared/fleet/events.ts';
import { alarm, auditRequest, eksCall, metricOf } from '../support/events.ts';

const scope = { partition: 'aws', account: '123456789012', regions: ['us-west-2', 'eu-west-1'] };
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
])('%s asks for one audit', ([, event]) => {
  expect(readEvent(event, scope)).toMatchObject({ eventId: event.id, clusters: [{ id: arn }] });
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
  ['a region that is not configured', eksCall('CreateCluster', { name: 'prod' }, { region: 'ap-south-1' }), 'outside'],
  ["another account's request for our cluster", auditRequest(arn, { account: '999999999999' }), 'account 999999999999'],
  ["a request for another account's cluster", auditRequest(arn.replace('123456789012', '999999999999')), 'outside'],
  ['an alarm that has cleared', alarm('OK', [metricOf('prod')]), 'not firing'],
  ['a composite alarm', alarm('ALARM', undefined), 'no EKS cluster'],
  ["an ECS cluster's alarm", alarm('ALARM', [metricOf('prod', 'AWS/ECS')]), 'no EKS cluster'],
])('%s is ignored, with the reason', ([, event, reason]) => {
  expect(readEvent(event, scope)).toEqual({ ignored: expect.stringContaining(reason) });
});

test('no detail makes it throw', () => {
  const kinds = fc.constantFrom(eksCall('x'), alarm('ALARM'), auditRequest(arn));
  fc.assert(
    fc.property(kinds, fc.jsonValue(), (event, detail) => 'ignored' in readEvent({ ...event, detail }, scope)),
    { seed: 1 },
  );
});
