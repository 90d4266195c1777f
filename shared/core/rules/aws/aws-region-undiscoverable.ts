import { installOf } from '../../context/audit-context.ts';
import { defineErrorRule } from '../../engine/error-rule.ts';
import { anyOf, controllerDown, controllerRecovered } from '../../engine/state-checks.ts';
import { disruptive } from '../../remedies/commands.ts';
import { checkReady } from '../../remedies/controller.ts';

/**
 * With no region configured, the controller asks the instance metadata service once at start, and panics if that
 * fails. The line returns only with each restart.
 */
export const awsRegionUndiscoverable = defineErrorRule({
  id: 'aws-region-undiscoverable',
  summary: 'The controller has no AWS_REGION, and cannot reach the instance metadata service to learn it.',
  confirm:
    "The controller's container has no AWS_REGION, and runs on Fargate or on a node with a metadata hop limit of 1.",
  example: 'panic: operation error ec2imds: GetRegion, canceled, context deadline exceeded',
  severity: 'critical',
  grace: 0,
  subject: 'region',
  alarmOn: ['panic: operation error ec2imds: GetRegion'],
  signatures: [
    { phrase: 'failed to get region from metadata server' },
    { phrase: 'ec2imds: GetRegion' },
    { phrase: 'unable to determine region from IMDS' },
  ],
  fieldsOf: () => ({}),
  refutedBy: anyOf(controllerRecovered, (_, context) =>
    installOf(context)?.region ? 'AWS_REGION is set now' : undefined,
  ),
  confirmedBy: controllerDown,

  describe: (_, context) => ({
    title: 'Karpenter cannot work out its AWS region',
    cause:
      'With no AWS_REGION it asks the instance metadata service, which pods cannot reach on Fargate or with a hop limit of 1.',
    impact: 'The controller exits at startup, so nodes neither launch nor terminate.',
    // Setting a list item from the command line would overwrite whichever variable is first in it.
    remedy: [
      disruptive(
        `Add { name: AWS_REGION, value: ${context.cluster.region ?? "the cluster's region"} } to controller.env in the chart's values, and apply them.`,
      ),
    ],
    avoid: ["Do not raise the hop limit instead: that hands the node's credentials to every pod."],
    verify: checkReady(context),
  }),
});
