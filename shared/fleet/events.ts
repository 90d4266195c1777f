/** Decides which clusters an EventBridge event is about. */
import * as z from 'zod';
import type { Trigger } from '../history/entry.ts';
import { type EksCluster, eksCluster, parseClusterArn } from '../snapshot/cluster.ts';
import { clip, oneLine, unique } from '../text.ts';
import { covers, type Scope } from './scope.ts';

const envelopeSchema = z.object({
  id: z.string(),
  source: z.string(),
  'detail-type': z.string(),
  account: z.string(),
  region: z.string(),
  detail: z.unknown(),
});

const apiCallSchema = z.object({
  eventName: z.string(),
  errorCode: z.string().nullish(),
  readOnly: z.boolean().optional(),
  requestParameters: z
    .object({ name: z.string(), clusterName: z.string(), resourceArn: z.string() })
    .partial()
    .nullish(),
});

const metricSchema = z.object({
  namespace: z.string().optional(),
  dimensions: z.record(z.string(), z.string()).optional(),
});

const alarmSchema = z.object({
  alarmName: z.string(),
  state: z.object({ value: z.string() }),
  // A composite alarm has no metrics, and a math expression no metricStat.
  configuration: z.object({
    metrics: z.array(z.object({ metricStat: z.object({ metric: metricSchema }).optional() })).optional(),
  }),
});

const requestSchema = z.object({ clusterArn: z.string(), reason: z.string().optional().catch(undefined) });

export type Reading = { eventId: string; trigger: Trigger; clusters: EksCluster[] } | { ignored: string };

type Mention = { trigger: Trigger; arns: string[] } | { ignored: string };

export function readEvent(event: unknown, scope: Scope): Reading {
  const envelope = envelopeSchema.safeParse(event).data;
  if (!envelope) return { ignored: 'it is not an EventBridge event' };
  if (envelope.account !== scope.account)
    return { ignored: `it comes from account ${clip(oneLine(envelope.account), 20)}` };

  const { account, region } = envelope;
  const mention = mentionIn(envelope, (name) => eksCluster({ partition: scope.partition, account, region, name }).id);
  if ('ignored' in mention) return mention;
  const clusters = unique(mention.arns).flatMap((arn) => parseClusterArn(arn) ?? []);
  if (clusters.length === 0) return { ignored: 'it names no EKS cluster' };
  const own = clusters.filter((cluster) => covers(scope, cluster));
  if (own.length === 0) return { ignored: `${clusters[0]?.id} is outside this account or the configured regions` };
  return { eventId: envelope.id, trigger: mention.trigger, clusters: own };
}

function mentionIn(
  { source, 'detail-type': type, detail }: z.infer<typeof envelopeSchema>,
  arnOf: (name: string) => string,
): Mention {
  const triggerOf = (kind: Trigger['type'], text?: string): Trigger => ({
    type: kind,
    detail: text ? clip(oneLine(text), 255) : null,
  });

  if (source === 'aws.eks' && type === 'AWS API Call via CloudTrail') {
    const call = apiCallSchema.safeParse(detail).data;
    if (!call || call.errorCode || call.readOnly) return { ignored: 'the call failed or changed nothing' };
    const { name, clusterName = name, resourceArn = '' } = call.requestParameters ?? {};
    // CloudTrail logs an ARN from the URL path percent-encoded.
    const arn = clusterName ? arnOf(clusterName) : resourceArn.replace(/%3A/gi, ':').replace(/%2F/gi, '/');
    return { trigger: triggerOf('eks-event', call.eventName), arns: [arn] };
  }

  if (source === 'aws.cloudwatch' && type === 'CloudWatch Alarm State Change') {
    const alarm = alarmSchema.safeParse(detail).data;
    if (alarm?.state.value !== 'ALARM') return { ignored: 'the alarm is not firing' };
    const metrics = (alarm.configuration.metrics ?? []).flatMap(({ metricStat }) => metricStat?.metric ?? []);
    // ECS has a dimension of the same name.
    const names = metrics
      .filter(({ namespace }) => !namespace?.includes('ECS'))
      .flatMap(({ dimensions }) => dimensions?.ClusterName ?? []);
    return { trigger: triggerOf('alarm', alarm.alarmName), arns: names.map(arnOf) };
  }

  if (type === 'Audit Requested') {
    const request = requestSchema.safeParse(detail).data;
    return request
      ? { trigger: triggerOf('request', request.reason), arns: [request.clusterArn] }
      : { ignored: 'its detail has no clusterArn' };
  }
  return { ignored: 'karpwatch does not act on events of its type' };
}
