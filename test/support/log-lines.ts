/** Lines as the controller writes them. `../replay/fixtures.test.ts` checks them against the recordings. */
import releases from '../../shared/core/karpenter/releases.json' with { type: 'json' };
import { ago } from './objects.ts';

export const commitOf = (version) => releases.find((release) => release.version === version)?.commit;

export const ERRORS = {
  rejected: (name = 'validation.webhook.karpenter.sh') =>
    `Internal error occurred: failed calling webhook "${name}": failed to call webhook: the server rejected our request for an unknown reason`,
  panic: (frame = '(*NodeClaimTemplate).convertFrom') =>
    [
      'http: panic serving 192.0.2.7:41822: runtime error: invalid memory address or nil pointer dereference',
      'goroutine 812 [running]:',
      'net/http.(*conn).serve.func1()',
      '\tnet/http/server.go:1897 +0xbd',
      'panic({0x27ffba0?, 0x4d4b940?})',
      '\truntime/panic.go:860 +0x13a',
      `sigs.k8s.io/karpenter/pkg/apis/v1.${frame}(0xc000a1e2d0, {0x2f1bb28, 0xc0007c4f30}, 0xc000f12a08)`,
      '\tsigs.k8s.io/karpenter@v1.0.0/pkg/apis/v1/nodepool_conversion.go:181 +0x188',
    ].join('\n'),
  noCertificate: () => 'secret "karpenter-cert" is missing "ca-cert.pem" key',
  /** From the controllers that write to the NodeClaim. Removing its finalizer fails in other words. */
  noGroup: (name) =>
    `NodeClaim.karpenter.sh "${name}" is invalid: [spec.nodeClassRef.group: Required value, <nil>: Invalid value: "null": some validation rules were not checked because the object was invalid; correct the existing errors to complete validation]`,
  noConfig: (name = 'defaulting.webhook.karpenter.sh') =>
    `error retrieving webhook: mutatingwebhookconfiguration.admissionregistration.k8s.io "${name}" not found`,
  noService: (ending = 'service "karpenter" not found') =>
    `failed to list *v1.NodeClaim: conversion webhook for karpenter.sh/v1beta1, Kind=NodeClaim failed: Post "https://karpenter.kube-system.svc:8443/conversion/karpenter.sh?timeout=30s": ${ending}`,
};

export const errorLine = (error, time, version) =>
  JSON.stringify({
    level: 'ERROR',
    time,
    logger: 'controller',
    message: 'Reconciler error',
    commit: commitOf(version),
    error,
  });

export const infoLine = (time, version) =>
  JSON.stringify({
    level: 'INFO',
    time,
    logger: 'controller',
    message: 'found provisionable pod(s)',
    commit: commitOf(version),
  });

/** The same error once a minute, from `from` minutes ago to `to`. */
export const repeated = (error, { from = 30, to = 1, version } = {}) =>
  Array.from({ length: from - to + 1 }, (_, index) => errorLine(error, ago(from - index), version));

/** An event as Container Insights' Fluent Bit ships a line. */
export function shipped(line, emitter = {}) {
  const { pod = 'karpenter-7d4b9c6f5-x2m8q', namespace = 'karpenter', container = 'controller' } = emitter;
  const { node = 'ip-192-0-2-9.ec2.internal', id = 'ab'.repeat(32) } = emitter;
  return {
    stream: `${node}-application.var.log.containers.${pod}_${namespace}_${container}-${id}.log`,
    message: JSON.stringify({
      stream: 'stdout',
      log: line,
      kubernetes: { pod_name: pod, namespace_name: namespace, container_name: container },
    }),
  };
}

/** A record with its own message and keys, at each of these minutes ago. */
export const linesAt = (minutes, message, fields = {}) =>
  minutes.map((minute) =>
    JSON.stringify({ level: 'ERROR', time: ago(minute), logger: 'controller', message, ...fields }),
  );

export const HALF_AN_HOUR = Array.from({ length: 30 }, (_, index) => 30 - index);

/** Half an hour of one error, about a NodeClaim of the general NodePool. */
export const launchErrors = (error, fields = { NodeClaim: { name: 'general-x2m8q' } }) =>
  linesAt(HALF_AN_HOUR, error.includes('insufficient capacity') ? 'failed launching nodeclaim' : 'Reconciler error', {
    ...fields,
    error,
  });

export const classErrors = (error) => launchErrors(error, { EC2NodeClass: { name: 'default' } });

const FLEET = '(aws-error-code=UnfulfillableCapacity, aws-operation-name=CreateFleet';

/** What Karpenter takes for a lack of capacity, as it does a quota. It logs this once for each NodeClaim. */
export const fleetError = (error) =>
  `creating instance, insufficient capacity, with fleet error(s), ${error} ${FLEET})`;

/** Any other refusal of a fleet. It keeps the NodeClaim, and logs this at each retry. */
export const refusedFleet = (error) => `launching nodeclaim, creating instance, creating nodeclaim, ${error} ${FLEET})`;

export const denial = (
  action,
  resource = 'arn:aws:ec2:us-west-2:111122223333:instance/i-0123456789abcdef0',
  why = `because no identity-based policy allows the ${action} action`,
) =>
  `api error UnauthorizedOperation: User: arn:aws:sts::111122223333:assumed-role/karpenter-prod/17 is not authorized to perform: ${action} on resource: ${resource} ${why}`;

export const podErrors = (error, name = 'web-55487bc978-x2m8q') =>
  linesAt(HALF_AN_HOUR, 'could not schedule pod', { Pod: { name, namespace: 'apps' }, error });

/** A process's dying words, which have no time of their own. */
export const crashLog = (text, minutesAgo = 2) => [infoLine(ago(minutesAgo)), text];
