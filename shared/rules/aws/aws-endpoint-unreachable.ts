import type { LogRecord } from '../../snapshot/log.ts';
import { listed } from '../../text.ts';
import { minutes } from '../../time.ts';
import { isFatal, launchContext } from '../context.ts';
import { defineErrorRule } from '../error-rule.ts';
import { classNotReady, controllerDown, controllerRecovered } from '../proofs.ts';
import { disruptive, kubectl, safe } from '../remedy/commands.ts';
import { setValues } from '../remedy/controller.ts';

const HOST = /"https:\/\/(?<host>[a-z0-9.-]{1,120}\.(?:amazonaws\.com(?:\.cn)?|api\.aws))/;

/** A shutdown cancels requests, and the link-local addresses are where credentials come from. */
const isNetworkFault = ({ text }: LogRecord): boolean => !/context canceled|\/\/169\.254\./.test(text);

export const awsEndpointUnreachable = defineErrorRule({
  id: 'aws-endpoint-unreachable',
  summary: 'The controller cannot resolve or connect to an AWS endpoint.',
  confirm:
    "With lookup in the error, CoreDNS has no ready pod. Without it, the controller's subnet has no NAT or VPC endpoint for that service.",
  example:
    'request send failed, Post "https://sts.eu-west-1.amazonaws.com/": dial tcp: lookup sts.eu-west-1.amazonaws.com: i/o timeout',
  severity: 'critical',
  grace: minutes(5),
  subject: 'path to AWS',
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
  refutedBy: (subject, scene) => (subject.clues.fatal ? controllerRecovered(subject, scene) : undefined),
  confirmedBy: (subject, scene) => (subject.clues.fatal ? controllerDown : classNotReady)(subject, scene),
  // Cleaning up instance profiles calls IAM, which a cluster can lack a path to and still launch nodes.
  weigh({ clues: { fatal, host = [], nodeClass } }) {
    if (fatal) return { grace: 0 };
    return !nodeClass && host.length > 0 && host.every((name) => name.startsWith('iam.'))
      ? { severity: 'warning', explains: false }
      : {};
  },

  describe({ host = [], failure = [] }, scene) {
    const dns = failure.includes('DNS');
    const iam = host.some((name) => name.startsWith('iam.'))
      ? ' Where IAM cannot be reached, create the instance profile yourself and name it in spec.instanceProfile.'
      : '';
    return {
      title: `Karpenter cannot ${dns ? 'resolve' : 'connect to'} ${listed(host, 2) || 'an AWS endpoint'}`,
      cause: dns
        ? 'Cluster DNS does not answer. Often CoreDNS is waiting for a node from Karpenter, which is waiting for CoreDNS.'
        : "The controller's subnet has no route to it, or a security group or proxy drops the traffic. A WebIdentityErr around this error is not a trust problem.",
      impact: 'The AWS calls that go there fail, which can stop the controller or its launches.',
      remedy: dns
        ? [
            safe('See whether CoreDNS runs.', kubectl(scene)`get pods -n kube-system -l k8s-app=kube-dns -o wide`),
            ...setValues(scene, "Let the controller use its node's resolver.", { dnsPolicy: 'Default' }),
          ]
        : [
            disruptive(
              `Give the controller's subnets a NAT gateway, or a VPC endpoint for ${listed(host) || 'that service'} that admits port 443 from them.${iam}`,
            ),
          ],
    };
  },
});
