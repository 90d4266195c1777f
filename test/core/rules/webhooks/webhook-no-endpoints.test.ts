import { certificate } from '../../../support/certificates.ts';
import { endpoints } from '../../../support/cluster.ts';
import { dumpedCrds } from '../../../support/crds.ts';
import { ERRORS, repeated } from '../../../support/log-lines.ts';
import { controller, conversionTo, NOW } from '../../../support/objects.ts';
import { testRule } from '../../../support/rule-tester.ts';

const { caBundle } = await certificate('karpenter', NOW);
const onV1 = (...objects) => [...controller('1.0.8'), ...dumpedCrds('1.0.2', conversionTo({ caBundle })), ...objects];
const failing = (ending, options) => repeated(ERRORS.noService(ending), options);
const NO_ENDPOINTS = 'no endpoints available for service "karpenter"';

testRule('webhook-no-endpoints', {
  finds: {
    'a Service with no ready address': {
      objects: onV1(endpoints(false)),
      log: failing(NO_ENDPOINTS),
      runs: ['describe pods -n karpenter'],
    },
  },
  spares: {
    'a rollout that has finished': { objects: onV1(endpoints(true)), log: failing(NO_ENDPOINTS) },
    "another product's webhook": { log: repeated(`failed calling webhook "policy.example.com": ${NO_ENDPOINTS}`) },
  },
});
