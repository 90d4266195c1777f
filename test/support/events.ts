import { randomUUID } from 'node:crypto';

const envelope = (source, type, detail, overrides) => ({
  version: '0',
  id: randomUUID(),
  source,
  'detail-type': type,
  account: '123456789012',
  region: 'us-west-2',
  detail,
  ...overrides,
});

export const eksCall = (eventName, requestParameters, { detail, ...overrides } = {}) =>
  envelope('aws.eks', 'AWS API Call via CloudTrail', { eventName, requestParameters, ...detail }, overrides);

export const alarm = (value, metrics, overrides) =>
  envelope(
    'aws.cloudwatch',
    'CloudWatch Alarm State Change',
    { alarmName: 'karpenter-errors', state: { value }, configuration: { metrics } },
    overrides,
  );

export const metricOf = (ClusterName, namespace = 'Karpenter') => ({
  metricStat: { metric: { namespace, dimensions: { ClusterName } } },
});

export const auditRequest = (clusterArn, overrides) =>
  envelope('deploy.pipeline', 'Audit Requested', { clusterArn, reason: 'after a deploy' }, overrides);
