import { HALF_AN_HOUR, linesAt, repeated } from '../../../support/log-lines.ts';
import { testRule } from '../../../support/rule-tester.ts';

const novel = (from) =>
  HALF_AN_HOUR.slice(-from).flatMap((minute) =>
    linesAt([minute], 'Reconciler error', {
      error: `polishing widget "w ${minute}", general-x${minute}abc refused with code ${minute}`,
    }),
  );

testRule('unknown-error', {
  finds: {
    'one finding for one shape of message': {
      log: novel(30),
      confidence: 'suspected',
      severity: 'info',
      says: ['polishing widget … refused with code …', '"count":30'],
    },
    'only a pending finding after five minutes of errors': {
      log: novel(5),
      confidence: 'suspected',
      status: 'pending',
    },
  },
  spares: {
    'known noise': {
      log: repeated('Operation cannot be fulfilled on nodeclaims.karpenter.sh "a": the object has been modified'),
    },
  },
});
