import { clusterWith } from '../../../support/cluster.ts';
import { repeated } from '../../../support/log-lines.ts';
import { testRule } from '../../../support/rule-tester.ts';

const THROTTLED =
  'operation error EC2: DescribeImages, exceeded maximum number of attempts, 3, api error RequestLimitExceeded: Request limit exceeded.';

testRule('aws-throttling', {
  finds: {
    'the operation': { log: repeated(THROTTLED), confidence: 'suspected', runs: ['AttributeValue=DescribeImages'] },
    'only a pending finding after five minutes of errors': {
      log: repeated(THROTTLED, { from: 5 }),
      confidence: 'suspected',
      status: 'pending',
    },
  },
  spares: {
    "client-go's own throttling": {
      objects: clusterWith(),
      log: repeated('Waited for 1s due to client-side throttling, not priority and fairness'),
    },
  },
});
