/** An owner's subscription to their cluster's topic, made with their own credentials. */
import { SNSClient, SubscribeCommand } from '@aws-sdk/client-sns';
import { codeOf, InputError, messageOf } from '../../base/errors.ts';
import { SEVERITIES, type Severity, severityRank } from '../../core/findings/finding.ts';
import type { EksCluster } from '../../core/model/cluster.ts';
import { clientOptions } from '../../io/aws/clients.ts';
import type { Home } from '../../io/config/environment.ts';
import { clusterTopicArn } from '../../io/config/names.ts';

export interface SubscriptionRequest {
  protocol: 'email' | 'sqs' | 'lambda' | 'https';
  endpoint: string;
  /** The lowest severity to receive. */
  severity?: Severity;
  rules?: string[];
}

/** The filter is on the body, because SNS sends no attributes with a message that differs by protocol. */
function attributesFor({ protocol, severity, rules }: SubscriptionRequest): Record<string, string> {
  const filter = { severity: severity && SEVERITIES.slice(severityRank(severity)), rule: rules };
  return {
    ...((severity || rules) && { FilterPolicy: JSON.stringify(filter), FilterPolicyScope: 'MessageBody' }),
    // A queue then receives the notice itself, and not an envelope around it.
    ...(protocol === 'sqs' && { RawMessageDelivery: 'true' }),
  };
}

export async function subscribe(
  home: Home,
  cluster: EksCluster,
  request: SubscriptionRequest,
): Promise<{ topic: string; subscription: string }> {
  const topic = clusterTopicArn(home, cluster);
  const client = new SNSClient(clientOptions({ region: home.region }));
  try {
    const { SubscriptionArn = '' } = await client.send(
      new SubscribeCommand({
        TopicArn: topic,
        Protocol: request.protocol,
        Endpoint: request.endpoint,
        Attributes: attributesFor(request),
        ReturnSubscriptionArn: true,
      }),
    );
    return { topic, subscription: SubscriptionArn };
  } catch (cause) {
    const missing = 'check --auditor-account and --auditor-region, and that the cluster has had its first audit';
    const advice: Record<string, string> = {
      NotFoundException: missing,
      AuthorizationErrorException: `your role needs sns:Subscribe on it; otherwise ${missing}`,
      InvalidParameterException: 'to change the filter of a subscription, unsubscribe first',
    };
    const hint = advice[codeOf(cause) ?? ''];
    throw new InputError(`cannot subscribe to ${topic} (${messageOf(cause)})${hint ? `; ${hint}` : ''}`, { cause });
  } finally {
    client.destroy();
  }
}
