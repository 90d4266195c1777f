import { listed } from '../../../base/text.ts';
import { minutes } from '../../../base/time.ts';
import type { AuditContext } from '../../context/audit-context.ts';
import { defineErrorRule } from '../../engine/error-rule.ts';
import { classNotReady, classRecovered, controllerDown, controllerRecovered } from '../../engine/state-checks.ts';
import type { FindingText } from '../../findings/finding.ts';
import { within } from '../../karpenter/releases.ts';
import type { FieldValues } from '../../matching/classifier.ts';
import { isFatal, launchContext } from '../../matching/record-fields.ts';
import type { LogRecord } from '../../model/log.ts';
import { disruptive, kubectl, safe } from '../../remedies/commands.ts';
import { setValues } from '../../remedies/controller.ts';

const HOST = /"https:\/\/(?<host>[a-z0-9.-]{1,120}\.(?:amazonaws\.com(?:\.cn)?|api\.aws))/;

/** A shutdown cancels requests, and the link-local addresses are where credentials come from. */
const isNetworkFault = ({ text }: LogRecord): boolean => !/context canceled|\/\/169\.254\./.test(text);

const isIam = (host: string): boolean => host.startsWith('iam.');

/** An EC2NodeClass that needs IAM is named in its errors. Errors from the instance profile clean-up name no class. */
const isOnlyCleanUp = ({ fatal, host = [], nodeClass }: FieldValues<'fatal' | 'host'>): boolean =>
  !fatal && !nodeClass && host.length > 0 && host.every(isIam);

function cleanUpText(context: AuditContext): Omit<FindingText, 'avoid'> {
  const canSkip = within(context.karpenter.release?.version ?? '1.9.0', '>=1.9.0');
  const isolated = 'the VPC is meant to have no route to the internet';
  return {
    title: 'Karpenter cannot reach IAM to clean up instance profiles',
    cause: 'From 1.7 it lists instance profiles every half hour, even if every EC2NodeClass names its own.',
    impact: 'Nodes still launch and terminate. Profiles that Karpenter created and no longer needs are not deleted.',
    remedy: [
      ...(canSkip
        ? setValues(context, 'Switch the clean-up off with isolatedVPC.', { 'settings.isolatedVPC': true }, isolated)
        : [disruptive('Upgrade to 1.9 or later, where settings.isolatedVPC switches it off.', undefined, isolated)]),
      disruptive("Otherwise, give the controller's subnets a route to IAM."),
    ],
  };
}

/**
 * The controller exits if it cannot reach EC2 or EKS at start. Later, each failing reconcile logs an error, at least
 * every 1,000 seconds. From 1.7 the clean-up of instance profiles calls IAM even if no EC2NodeClass has spec.role.
 */
export const awsEndpointUnreachable = defineErrorRule({
  id: 'aws-endpoint-unreachable',
  summary: 'The controller cannot resolve or connect to an AWS endpoint.',
  confirm:
    "If the error contains the word lookup, CoreDNS has no ready pod. Otherwise the controller's subnet has no NAT or VPC endpoint for that service.",
  example:
    'request send failed, Post "https://sts.eu-west-1.amazonaws.com/": dial tcp: lookup sts.eu-west-1.amazonaws.com: i/o timeout',
  severity: 'critical',
  grace: minutes(5),
  subject: 'path to AWS',
  fields: ['host', 'failure', 'fatal'],
  alarmOn: [],
  signatures: [
    { phrase: 'send request failed', when: isNetworkFault },
    { phrase: 'request send failed', when: isNetworkFault },
    { phrase: 'dial tcp', pattern: HOST, when: isNetworkFault },
  ],
  details: [HOST],
  fieldsOf: (record) => ({
    ...launchContext(record),
    failure: record.text.includes('lookup ') ? 'DNS' : 'TCP',
    fatal: isFatal(record) ? 'true' : undefined,
  }),
  decisiveFields: ['fatal', 'host'],
  refutedBy: (subject, context) =>
    (subject.fields.fatal ? controllerRecovered : classRecovered('Ready'))(subject, context),
  confirmedBy: (subject, context) => (subject.fields.fatal ? controllerDown : classNotReady)(subject, context),
  severityFor({ fields }) {
    if (fields.fatal) return { grace: 0 };
    return isOnlyCleanUp(fields) ? { severity: 'warning', explains: false } : {};
  },

  describe(fields, context) {
    const { host = [], failure = [] } = fields;
    if (isOnlyCleanUp(fields)) return cleanUpText(context);
    const dns = failure.includes('DNS');
    const iam = host.some(isIam)
      ? ' If IAM cannot be reached, create the instance profile yourself and name it in spec.instanceProfile.'
      : '';
    return {
      title: `Karpenter cannot ${dns ? 'resolve' : 'connect to'} ${listed(host, 2) || 'an AWS endpoint'}`,
      cause: dns
        ? 'Cluster DNS does not answer. Often CoreDNS is waiting for a node from Karpenter, which is waiting for CoreDNS.'
        : "The controller's subnet has no route to it, or a security group or proxy drops the traffic. A WebIdentityErr around this error is not a trust problem.",
      impact: 'AWS calls to that endpoint fail, which can stop the controller or its launches.',
      remedy: dns
        ? [
            safe('See whether CoreDNS runs.', kubectl(context)`get pods -n kube-system -l k8s-app=kube-dns -o wide`),
            ...setValues(context, "Let the controller use its node's resolver.", { dnsPolicy: 'Default' }),
          ]
        : [
            disruptive(
              `Give the controller's subnets a NAT gateway, or a VPC endpoint for ${listed(host) || 'that service'} that allows port 443 from them.${iam}`,
            ),
          ],
    };
  },
});
