import { certificate } from '../../../support/certificates.ts';
import { dumpedCrds } from '../../../support/crds.ts';
import { ERRORS, repeated } from '../../../support/log-lines.ts';
import { controller, conversionTo, NOW } from '../../../support/objects.ts';
import { testRule } from '../../../support/rule-tester.ts';

const { caBundle } = await certificate('karpenter', NOW);
const onV1 = (...objects) => [...controller('1.0.8'), ...dumpedCrds('1.0.2', conversionTo({ caBundle })), ...objects];
const failing = (ending, options) => repeated(ERRORS.noService(ending), options);

testRule('webhook-cert-invalid', {
  finds: {
    "the caller's x509 error": {
      log: failing('tls: failed to verify certificate: x509: certificate signed by unknown authority'),
      confidence: 'suspected',
      severity: 'critical',
    },
    "the server's side of it": {
      objects: onV1(),
      log: repeated('http: TLS handshake error from 192.0.2.7:4: remote error: tls: bad certificate'),
      confidence: 'suspected',
      runs: ['rollout restart'],
    },
  },
  spares: { 'a handshake that a client dropped': { log: repeated('http: TLS handshake error from 192.0.2.7:4: EOF') } },
});
