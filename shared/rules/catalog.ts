import { unique } from '../text.ts';
import { clusterNotOnboarded } from './blindness/cluster-not-onboarded.ts';
import { clusterUnreachable } from './blindness/cluster-unreachable.ts';
import { logsUnreadable } from './blindness/logs-unreadable.ts';
import { readDenied } from './blindness/read-denied.ts';
import { readFailed } from './blindness/read-failed.ts';
import type { Rule } from './rule.ts';
import { conversionPanic } from './webhooks/conversion-panic.ts';
import { nodeclassrefIncomplete } from './webhooks/nodeclassref-incomplete.ts';
import { webhookCertSecretEmpty } from './webhooks/webhook-cert-secret-empty.ts';
import { webhookConfigMissing } from './webhooks/webhook-config-missing.ts';
import { webhookServiceMissing } from './webhooks/webhook-service-missing.ts';
import { webhookStaleAdmission } from './webhooks/webhook-stale-admission.ts';

/** A log record goes to the first of these that knows it. */
export const RULES: readonly Rule[] = [
  webhookStaleAdmission,
  conversionPanic,
  webhookCertSecretEmpty,
  nodeclassrefIncomplete,
  webhookConfigMissing,
  webhookServiceMissing,
  clusterNotOnboarded,
  clusterUnreachable,
  readDenied,
  readFailed,
  logsUnreadable,
];

/** Every line that a rule could know holds one of these. */
export const PHRASES = unique(RULES.flatMap(({ signatures }) => signatures.map(({ phrase }) => phrase)));
