import { linesAt, repeated } from '../../../support/log-lines.ts';
import { testRule } from '../../../support/rule-tester.ts';

const lost = (minutes) =>
  linesAt(minutes, 'failed to renew lease karpenter/karpenter-leader-election: context deadline exceeded', {
    level: 'INFO',
  });

testRule('leader-election-lost', {
  finds: {
    'a second loss': { log: lost([20, 3]), confidence: 'suspected' },
    'only a pending finding for one failover': { log: lost([3, 3]), confidence: 'suspected', status: 'pending' },
  },
  spares: {
    'controllers that are shutting down': {
      log: linesAt([20, 3], 'error received after stop sequence was engaged', { error: 'leader election lost' }),
    },
    'slow renewals that still succeed': {
      log: repeated('error retrieving resource lock karpenter/karpenter-leader-election: context deadline exceeded'),
    },
  },
});
