/** What the webhook rules share: Karpenter's admission configurations, and how to name them. */

import { refTo } from '../../engine/rule.ts';
import type { ObjectRef } from '../../findings/finding.ts';
import { ADMISSION_WEBHOOK_NAMES, isMutating } from '../../karpenter/webhooks.ts';
import { nameOf, type WebhookConfig } from '../../model/objects.ts';
import { itemsIfRead } from '../../model/read.ts';
import { type ClusterState, KINDS } from '../../model/state.ts';

/** A pattern for exactly the names that Karpenter has used. */
export const ADMISSION_NAME = ADMISSION_WEBHOOK_NAMES.map((name) => name.replaceAll('.', '\\.')).join('|');

const kindOf = (name: string): string => KINDS[isMutating(name) ? 'mutatingWebhooks' : 'validatingWebhooks'].kind;

export const configRef = (name: string): ObjectRef => refTo(kindOf(name), { name });

/** In kubectl's form: `validatingwebhookconfiguration/validation.webhook.karpenter.sh`. */
export const configResource = (name: string): string => `${kindOf(name).toLowerCase()}/${name}`;

export function karpenterConfigs({ validatingWebhooks, mutatingWebhooks }: ClusterState): WebhookConfig[] {
  return [
    ...itemsIfRead(validatingWebhooks).filter((config) => !isMutating(nameOf(config))),
    ...itemsIfRead(mutatingWebhooks).filter((config) => isMutating(nameOf(config))),
  ].filter((config) => ADMISSION_WEBHOOK_NAMES.includes(nameOf(config)));
}

/** How the API server starts an error about a call to one of Karpenter's webhooks, admission or conversion. */
export const KARPENTER_CALL = String.raw`(?:failed calling webhook "(?<webhook>${ADMISSION_NAME})"|conversion webhook for karpenter\.)[^]{0,400}?`;
