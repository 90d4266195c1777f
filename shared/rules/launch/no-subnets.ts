import { minutes } from '../../time.ts';
import { STOPS_AWS_CALLS } from '../causes.ts';
import { defineErrorRule } from '../error-rule.ts';
import { selectingNothing } from './selectors.ts';

export const noSubnets = defineErrorRule({
  id: 'no-subnets',
  summary: "An EC2NodeClass's selector matches no subnet.",
  confirm:
    'The EC2NodeClass has SubnetsReady=False. With no status at all it was never reconciled, and the cause is elsewhere.',
  example: 'failed listing instance types: no subnets found',
  severity: 'critical',
  // A new class is briefly empty.
  grace: minutes(5),
  subject: 'subnet selector',
  signatures: [
    { phrase: 'no subnets ', pattern: /no subnets (?:found|matched selector|exist given)/ },
    { phrase: 'SubnetsNotFound' },
    { phrase: 'Failed to resolve subnets' },
  ],
  explainedBy: STOPS_AWS_CALLS,
  ...selectingNothing({
    noun: 'subnet',
    condition: 'SubnetsReady',
    field: 'subnetSelectorTerms',
    listing: ['describe-subnets', '--query', 'Subnets[].[SubnetId,VpcId,Tags]'],
  }),
});
