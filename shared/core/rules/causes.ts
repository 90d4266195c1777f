/** Groups of rules that share their symptoms, for `explainedBy`. */
import type { RuleId } from '../engine/rule-ids.ts';

/** Faults on which the controller exits. */
export const STOPS_CONTROLLER: RuleId[] = [
  'crd-missing',
  'crd-stored-version',
  'kubelet-compat-annotation',
  'k8s-version-incompatible',
  'rbac-forbidden',
  'aws-credentials-failed',
  'aws-region-undiscoverable',
  'aws-endpoint-unreachable',
  'interruption-queue-missing',
  'iam-denied',
  'webhook-service-missing',
  'leader-election-lost',
  'controller-panic',
];

/** Faults that keep the controller from changing anything in the cluster. */
export const STOPS_WRITES: RuleId[] = [
  'controller-unavailable',
  'rbac-forbidden',
  'webhook-stale-admission',
  'webhook-service-missing',
  'webhook-cert-secret-empty',
  'webhook-cert-invalid',
  'webhook-unreachable',
  'crd-stored-version',
];

/** Faults that keep the controller from using AWS. */
export const STOPS_AWS_CALLS: RuleId[] = [
  'iam-denied',
  'aws-credentials-failed',
  'aws-endpoint-unreachable',
  'aws-throttling',
];

/** Faults that leave an EC2NodeClass unready. */
export const STOPS_NODE_CLASS: RuleId[] = [
  ...STOPS_AWS_CALLS,
  'no-subnets',
  'no-security-groups',
  'ami-unresolved',
  'instance-profile-invalid',
  'launch-config-invalid',
  'crd-schema-mismatch',
];

/** Faults that keep a pod from getting its node. */
export const STOPS_NODES: RuleId[] = [
  ...STOPS_NODE_CLASS,
  ...STOPS_WRITES,
  'nodeclass-not-ready',
  'ec2-quota-exceeded',
  'subnet-ips-exhausted',
  'insufficient-capacity',
  'launch-template-missing',
  'instance-vanished',
  'node-registration-timeout',
  'unregistered-taint-missing',
  'cluster-state-stuck',
];
