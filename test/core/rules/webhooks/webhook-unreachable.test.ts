import { certificate } from '../../../support/certificates.ts';
import { endpoints } from '../../../support/cluster.ts';
import { dumpedCrds } from '../../../support/crds.ts';
import { ERRORS, repeated } from '../../../support/log-lines.ts';
import { controller, conversionTo, NOW } from '../../../support/objects.ts';
import { testRule } from '../../../support/rule-tester.ts';

const { caBundle } = await certificate('karpenter', NOW);
const onV1 = (...objects) => [...controller('1.0.8'), ...dumpedCrds('1.0.2', conversionTo({ caBundle })), ...objects];
const failing = (ending, options) => repeated(ERRORS.noService(ending), options);

testRule('webhook-unreachable', {
  finds: {
    'time-outs to ready pods': {
      objects: onV1(endpoints(true)),
      log: failing('context deadline exceeded'),
      says: ['8443', 'security group'],
    },
    'an overlay address': {
      objects: onV1(),
      log: failing('Address is not allowed'),
      confidence: 'suspected',
      runs: ['--set hostNetwork=true'],
    },
    'only a pending finding for the refusals of a rollout': {
      objects: onV1(endpoints(true)),
      log: failing('connect: connection refused', { from: 9, to: 8 }),
      status: 'pending',
    },
  },
  spares: {
    'a time-out to the API server': { log: repeated('Get "https://192.0.2.1:443/api": context deadline exceeded') },
  },
});
