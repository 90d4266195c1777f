import { clusterWith } from '../../../support/cluster.ts';
import { repeated } from '../../../support/log-lines.ts';
import { ago, controller } from '../../../support/objects.ts';
import { testRule } from '../../../support/rule-tester.ts';

const restarted = () => clusterWith(...controller('1.14.1', { startedAt: ago(5) }));
const noQueue = (from, to) =>
  repeated('GetQueueUrl, api error QueueDoesNotExist: The specified queue does not exist.', { from, to });

testRule('interruption-queue-missing', {
  finds: {
    'an ARN where a name belongs': {
      objects: controller('1.14.1', { env: { INTERRUPTION_QUEUE: 'arn:aws:sqs:eu-west-1:111122223333:prod' } }),
      log: noQueue(30, 1),
      confidence: 'suspected',
      severity: 'warning',
      runs: ['--set settings.interruptionQueue=prod'],
    },
  },
  spares: { 'errors from before the last restart': { objects: restarted(), log: noQueue(30, 8) } },
});
