import { HALF_AN_HOUR, linesAt, repeated } from '../../../support/log-lines.ts';
import { testRule } from '../../../support/rule-tester.ts';

testRule('pricing-unavailable', {
  finds: {
    'a network error as a note': {
      log: repeated('updating pricing, retreiving on-demand pricing data, request send failed, i/o timeout'),
      confidence: 'suspected',
      severity: 'info',
    },
  },
  spares: {
    'prices that were updated': {
      log: linesAt(HALF_AN_HOUR, 'updated spot pricing with instance types and offerings', { level: 'DEBUG' }),
    },
  },
});
