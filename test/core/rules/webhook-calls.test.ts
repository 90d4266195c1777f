import { certificate } from '../../support/certificates.ts';
import { endpoints } from '../../support/cluster.ts';
import { dumpedCrds } from '../../support/crds.ts';
import { ERRORS, repeated } from '../../support/log-lines.ts';
import { controller, conversionTo, NOW } from '../../support/objects.ts';
import { testRule } from '../../support/rule-tester.ts';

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
    'nothing to fire in the refusals of a rollout': {
      objects: onV1(endpoints(true)),
      log: failing('connect: connection refused', { from: 9, to: 8 }),
      status: 'pending',
    },
  },
  spares: {
    'a time-out to the API server': { log: repeated('Get "https://192.0.2.1:443/api": context deadline exceeded') },
  },
});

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

const unconfigured = repeated(`custom resource "nodeclaims.karpenter.sh" isn't configured for webhook conversion`);

testRule('conversion-misconfigured', {
  finds: {
    'a CRD without conversion under a controller with it': {
      objects: [...controller('1.0.8'), ...dumpedCrds('1.0.2')],
      log: unconfigured,
      runs: ['karpenter-crd --version 1.0.14'],
    },
    'objects at v1beta1 with nothing to convert them': {
      objects: [...controller('1.0.8', { webhooks: false }), ...dumpedCrds('1.0.2', undefined, ['v1beta1', 'v1'])],
      confidence: 'latent',
    },
    'a rejected conversion': {
      log: repeated(
        'conversion webhook for karpenter.sh/v1beta1, Kind=NodePool failed: the server rejected our request for an unknown reason',
      ),
      confidence: 'suspected',
    },
  },
  spares: { 'CRDs that have since got their conversion': { objects: onV1(), log: unconfigured } },
});
