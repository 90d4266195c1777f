import type { Rule } from '../engine/rule.ts';
import { awsCredentialsFailed } from './aws/aws-credentials-failed.ts';
import { awsEndpointUnreachable } from './aws/aws-endpoint-unreachable.ts';
import { awsRegionUndiscoverable } from './aws/aws-region-undiscoverable.ts';
import { awsThrottling } from './aws/aws-throttling.ts';
import { iamDenied } from './aws/iam-denied.ts';
import { interruptionQueueMissing } from './aws/interruption-queue-missing.ts';
import { pricingUnavailable } from './aws/pricing-unavailable.ts';
import { spotSlrMissing } from './aws/spot-slr-missing.ts';
import { controllerPanic } from './controller/controller-panic.ts';
import { controllerUnavailable } from './controller/controller-unavailable.ts';
import { leaderElectionLost } from './controller/leader-election-lost.ts';
import { amiUnresolved } from './launch/ami-unresolved.ts';
import { ec2QuotaExceeded } from './launch/ec2-quota-exceeded.ts';
import { instanceProfileInvalid } from './launch/instance-profile-invalid.ts';
import { instanceVanished } from './launch/instance-vanished.ts';
import { insufficientCapacity } from './launch/insufficient-capacity.ts';
import { launchConfigInvalid } from './launch/launch-config-invalid.ts';
import { launchTemplateMissing } from './launch/launch-template-missing.ts';
import { noSecurityGroups } from './launch/no-security-groups.ts';
import { noSubnets } from './launch/no-subnets.ts';
import { nodeRegistrationTimeout } from './launch/node-registration-timeout.ts';
import { nodeclassNotReady } from './launch/nodeclass-not-ready.ts';
import { subnetIpsExhausted } from './launch/subnet-ips-exhausted.ts';
import { unregisteredTaintMissing } from './launch/unregistered-taint-missing.ts';
import { clusterStateStuck } from './scheduling/cluster-state-stuck.ts';
import { drainBlocked } from './scheduling/drain-blocked.ts';
import { nodepoolLimitsExceeded } from './scheduling/nodepool-limits-exceeded.ts';
import { podUnschedulable } from './scheduling/pod-unschedulable.ts';
import { clusterNotOnboarded } from './self-monitoring/cluster-not-onboarded.ts';
import { clusterUnreachable } from './self-monitoring/cluster-unreachable.ts';
import { logsUnreadable } from './self-monitoring/logs-unreadable.ts';
import { readDenied } from './self-monitoring/read-denied.ts';
import { readFailed } from './self-monitoring/read-failed.ts';
import { crdMissing } from './upgrades/crd-missing.ts';
import { crdSchemaMismatch } from './upgrades/crd-schema-mismatch.ts';
import { crdStoredVersion } from './upgrades/crd-stored-version.ts';
import { k8sVersionIncompatible } from './upgrades/k8s-version-incompatible.ts';
import { kubeletCompatAnnotation } from './upgrades/kubelet-compat-annotation.ts';
import { managedFieldsStale } from './upgrades/managed-fields-stale.ts';
import { nodeclaimFinalizerStuck } from './upgrades/nodeclaim-finalizer-stuck.ts';
import { rbacForbidden } from './upgrades/rbac-forbidden.ts';
import { versionSkew } from './upgrades/version-skew.ts';
import { conversionMisconfigured } from './webhooks/conversion-misconfigured.ts';
import { conversionPanic } from './webhooks/conversion-panic.ts';
import { nodeclassrefIncomplete } from './webhooks/nodeclassref-incomplete.ts';
import { webhookCertInvalid } from './webhooks/webhook-cert-invalid.ts';
import { webhookCertSecretEmpty } from './webhooks/webhook-cert-secret-empty.ts';
import { webhookConfigMissing } from './webhooks/webhook-config-missing.ts';
import { webhookNoEndpoints } from './webhooks/webhook-no-endpoints.ts';
import { webhookServiceMissing } from './webhooks/webhook-service-missing.ts';
import { webhookStaleAdmission } from './webhooks/webhook-stale-admission.ts';
import { webhookUnreachable } from './webhooks/webhook-unreachable.ts';

/** A log record goes to the first of these that knows it. */
export const RULES: readonly Rule[] = [
  webhookStaleAdmission,
  conversionPanic,
  webhookCertSecretEmpty,
  nodeclassrefIncomplete,
  webhookConfigMissing,
  webhookServiceMissing,
  conversionMisconfigured,
  webhookNoEndpoints,
  webhookCertInvalid,
  webhookUnreachable,
  nodeclaimFinalizerStuck,
  crdMissing,
  crdStoredVersion,
  managedFieldsStale,
  crdSchemaMismatch,
  kubeletCompatAnnotation,
  k8sVersionIncompatible,
  versionSkew,
  rbacForbidden,
  // Pricing fails with any network or IAM error, and a network error can wear a credentials one.
  pricingUnavailable,
  awsRegionUndiscoverable,
  awsEndpointUnreachable,
  awsCredentialsFailed,
  interruptionQueueMissing,
  // A failed fleet is always stamped UnfulfillableCapacity, whatever its real error, so capacity comes last.
  spotSlrMissing,
  iamDenied,
  awsThrottling,
  instanceProfileInvalid,
  launchTemplateMissing,
  amiUnresolved,
  launchConfigInvalid,
  noSubnets,
  noSecurityGroups,
  ec2QuotaExceeded,
  subnetIpsExhausted,
  insufficientCapacity,
  instanceVanished,
  unregisteredTaintMissing,
  nodeRegistrationTimeout,
  nodeclassNotReady,
  nodepoolLimitsExceeded,
  clusterStateStuck,
  podUnschedulable,
  drainBlocked,
  leaderElectionLost,
  // Only a panic whose text no rule above knows.
  controllerPanic,
  controllerUnavailable,
  clusterNotOnboarded,
  clusterUnreachable,
  readDenied,
  readFailed,
  logsUnreadable,
];
