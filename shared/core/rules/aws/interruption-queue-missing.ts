import { installOf } from '../../context/audit-context.ts';
import { defineErrorRule } from '../../engine/error-rule.ts';
import { controllerDown, controllerRecovered } from '../../engine/state-checks.ts';
import { isFatal } from '../../matching/record-fields.ts';
import { disruptive, safe } from '../../remedies/commands.ts';
import { setValues } from '../../remedies/controller.ts';
import { aws } from '../../remedies/objects.ts';

/**
 * Up to 1.3 the controller looks the queue up at start, and panics if it is missing. From 1.4 it keeps running, and
 * the interruption controller logs an error at least every 1,000 seconds until the queue exists, with no restart.
 */
export const interruptionQueueMissing = defineErrorRule({
  id: 'interruption-queue-missing',
  summary: 'The SQS queue that Karpenter is configured to watch for interruptions does not exist.',
  confirm: "aws sqs get-queue-url fails for the name in the controller's INTERRUPTION_QUEUE.",
  example:
    'creating sqs provider, operation error SQS: GetQueueUrl, AWS.SimpleQueueService.NonExistentQueue: The specified queue does not exist.',
  severity: 'critical',
  grace: 0,
  subject: 'interruption queue',
  fields: ['fatal'],
  signatures: [{ phrase: 'NonExistentQueue' }, { phrase: 'QueueDoesNotExist' }],
  fieldsOf: (record) => ({ fatal: isFatal(record) ? 'true' : undefined }),
  decisiveFields: ['fatal'],
  references: ['https://karpenter.sh/docs/concepts/disruption/#interruption'],
  refutedBy: controllerRecovered,
  confirmedBy: (subject, context) => (subject.fields.fatal ? controllerDown(subject, context) : undefined),
  severityFor: ({ fields }) => (fields.fatal ? {} : { severity: 'warning', explains: false }),

  describe({ fatal }, context) {
    const queue = installOf(context)?.interruptionQueue;
    const name = queue?.split(/[:/]/).at(-1);
    return {
      title: `Karpenter's interruption queue ${queue ? `${queue} ` : ''}does not exist`,
      cause:
        name !== queue
          ? "The setting takes the queue's name, not its ARN or URL."
          : "There is no queue of that name in the controller's account and region, or its role is not allowed to see it.",
      impact: fatal
        ? 'The controller exits at startup, so nodes neither launch nor terminate.'
        : 'Spot interruptions and scheduled maintenance terminate nodes without a drain.',
      remedy:
        name && name !== queue
          ? setValues(context, 'Set the queue by name.', { 'settings.interruptionQueue': name })
          : [
              safe(
                'Look for the queue.',
                name ? aws(context)`sqs get-queue-url --queue-name ${name}` : aws(context)`sqs list-queues`,
              ),
              disruptive(
                "Create it with its EventBridge rules, as Karpenter's CloudFormation template does, or correct settings.interruptionQueue. An empty value switches interruption handling off.",
              ),
            ],
      avoid: [
        'Do not create the queue without its EventBridge rules: the error stops, but no interruption warning ever arrives.',
      ],
    };
  },
});
