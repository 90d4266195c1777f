/** Which webhooks each release has. Fixes were backported line by line, so no single bound describes them. */
import { lineOf, within } from './releases.ts';

/** The names are fixed: neither the Helm release nor the namespace changes them. */
const ADMISSION_WEBHOOKS: Record<string, string> = {
  'defaulting.webhook.provisioners.karpenter.sh': '<0.19.0',
  'validation.webhook.provisioners.karpenter.sh': '<0.19.0',
  'defaulting.webhook.karpenter.sh': '>=0.19.0 <0.27.1',
  'defaulting.webhook.karpenter.k8s.aws': '>=0.19.0 <1.0.0',
  'validation.webhook.karpenter.sh': '>=0.19.0 <1.0.0',
  'validation.webhook.karpenter.k8s.aws': '>=0.19.0 <1.0.0',
  'validation.webhook.config.karpenter.sh': '<1.0.0',
};

export const ADMISSION_WEBHOOK_NAMES = Object.keys(ADMISSION_WEBHOOKS);

/** The lines that convert between v1beta1 and v1, and the patch at which each thing happened in them. */
const CONVERTING_LINES: Record<string, { conversion: number; onByDefault: number; panicFixed: number }> = {
  '0.33': { conversion: 6, onByDefault: 8, panicFixed: 9 },
  '0.34': { conversion: 7, onByDefault: 9, panicFixed: 10 },
  '0.35': { conversion: 6, onByDefault: 8, panicFixed: 9 },
  '0.36': { conversion: 3, onByDefault: 5, panicFixed: 6 },
  '0.37': { conversion: 1, onByDefault: 3, panicFixed: 4 },
  '1.0': { conversion: 0, onByDefault: 0, panicFixed: 4 },
};

export interface Release {
  version: string;
  hasWebhookServer: boolean;
  webhooksOnByDefault: boolean;
  /** The configurations that the binary serves, and expects to exist, while its webhooks are on. */
  admissionWebhooks: string[];
  converts: boolean;
  /** Set where the converter panics on a partial object: the first patch of this line in which it does not. */
  panicFixedIn?: string;
}

export function releaseOf(version: string): Release {
  const line = lineOf(version);
  const patches = CONVERTING_LINES[line];
  const reached = (patch: number): boolean => within(version, `>=${line}.${patch}`);
  const converts = patches !== undefined && reached(patches.conversion);
  return {
    version,
    hasWebhookServer: within(version, '<1.1.0'),
    webhooksOnByDefault: patches ? reached(patches.onByDefault) : within(version, '<0.33.0'),
    admissionWebhooks: Object.entries(ADMISSION_WEBHOOKS)
      .filter(([, range]) => within(version, range))
      .map(([name]) => name),
    converts,
    panicFixedIn: converts && !reached(patches.panicFixed) ? `${line}.${patches.panicFixed}` : undefined,
  };
}

export const PANIC_FIXES = Object.entries(CONVERTING_LINES).map(([line, { panicFixed }]) => `${line}.${panicFixed}`);

export const isMutating = (name: string): boolean => name.startsWith('defaulting.');

/** The CRDs that carry a conversion webhook. */
export const CONVERTED_CRDS = ['ec2nodeclasses.karpenter.k8s.aws', 'nodeclaims.karpenter.sh', 'nodepools.karpenter.sh'];

export const ALPHA_CRDS = ['awsnodetemplates.karpenter.k8s.aws', 'provisioners.karpenter.sh'];

/** Every CRD that one of Karpenter's admission webhooks can intercept. */
export const KARPENTER_CRDS = [...CONVERTED_CRDS, ...ALPHA_CRDS];
