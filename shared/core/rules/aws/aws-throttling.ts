import { listed } from '../../../base/text.ts';
import { minutes } from '../../../base/time.ts';
import { defineErrorRule } from '../../engine/error-rule.ts';
import { safe } from '../../remedies/commands.ts';
import { aws } from '../../remedies/objects.ts';

/**
 * Karpenter logs throttling only after the SDK's own retries fail, as an error of whichever controller made the call.
 * A throttled launch also leaves Launched=Unknown until a retry works. Throttled dry runs are retried with no line.
 */
export const awsThrottling = defineErrorRule({
  id: 'aws-throttling',
  summary: "AWS keeps throttling the controller's calls.",
  confirm: 'CloudTrail shows throttled calls of that operation, and who else in the account makes them.',
  example:
    'operation error EC2: CreateFleet, exceeded maximum number of attempts, 3, api error RequestLimitExceeded: Request limit exceeded.',
  severity: 'warning',
  // Retries usually get through.
  grace: minutes(10),
  subject: 'API rate',
  fields: ['service', 'operation'],
  signatures: [
    { phrase: 'RequestLimitExceeded' },
    { phrase: 'Throttling', pattern: /Throttl(?:ing|ingException)\b/ },
    { phrase: 'retry quota exceeded' },
  ],
  details: [/operation error (?<service>\w{1,30}): (?<operation>\w{1,60})/],
  shownBy: ['nodeClaims'],

  describe: ({ operation }, context) => ({
    title: `AWS is throttling Karpenter's ${operation ? `${listed(operation, 3)} ` : ''}calls`,
    cause: 'The rate limit is shared by every caller in the account and region, other clusters included.',
    impact: 'Launches and terminations are delayed while Karpenter retries.',
    remedy: [
      safe(
        'See who makes these calls.',
        operation &&
          aws(
            context,
          )`cloudtrail lookup-events --lookup-attributes AttributeKey=EventName,AttributeValue=${operation.slice(0, 1)} --max-items 200 --query ${'Events[].Username'}`,
      ),
      safe('Slow down the busiest caller, or ask AWS Support to raise the limit for that operation.'),
    ],
    avoid: ['Do not restart the controller: it refills its caches with more calls.'],
  }),
});
