/** The workloads and nodes that an upgrade can affect. Listing them is too expensive for every audit. */
import * as z from 'zod';
import { list, requirements, text, textMapOf } from './objects.ts';
import type { Read } from './read.ts';

const KARPENTER_KEY = /^karpenter\.(?:sh|k8s\.aws)\//;
const DISRUPTION_CONTROL = /^karpenter\.sh\/do-not-/;

const nodeAffinity = z.object({
  requiredDuringSchedulingIgnoredDuringExecution: z
    .object({
      nodeSelectorTerms: list(
        z.object({
          matchExpressions: requirements.transform((all) => all.filter(({ key }) => KARPENTER_KEY.test(key))),
        }),
      ),
    })
    .nullish(),
});

/** Anyone's pod, so nothing of its containers is kept. */
export const workloadSchema = z.object({
  metadata: z.object({
    name: z.string(),
    namespace: text,
    labels: textMapOf(/^k8s-app$/),
    annotations: textMapOf(DISRUPTION_CONTROL),
  }),
  spec: z
    .object({
      nodeName: text,
      nodeSelector: textMapOf(KARPENTER_KEY),
      affinity: z.object({ nodeAffinity: nodeAffinity.nullish() }).nullish(),
      tolerations: list(z.object({ key: text })).transform((all) =>
        all.filter(({ key = '' }) => KARPENTER_KEY.test(key)),
      ),
      resourceClaims: list(z.object({})),
    })
    .prefault({}),
  status: z.object({ phase: text }).prefault({}),
});

export const nodeSchema = z.object({
  metadata: z.object({
    name: z.string(),
    labels: textMapOf(/^(?:karpenter\.sh\/(?:nodepool|provisioner-name)|topology\.kubernetes\.io\/zone)$/),
    annotations: textMapOf(DISRUPTION_CONTROL),
  }),
});

export type Workload = z.infer<typeof workloadSchema>;
export type ClusterNode = z.infer<typeof nodeSchema>;

export interface Survey {
  /** Only those that affect upgrades. */
  pods: Read<Workload[]>;
  nodes: Read<ClusterNode[]>;
}

/** The labels of Karpenter's by which a pod chooses its node. */
export const selectorsOf = ({ spec }: Workload): { key: string; values: string[] }[] => [
  ...Object.entries(spec.nodeSelector).map(([key, value = '']) => ({ key, values: [value] })),
  ...(spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? []).flatMap(
    ({ matchExpressions }) => matchExpressions,
  ),
];

export const isClusterDns = ({ metadata }: Workload): boolean => metadata.labels['k8s-app'] === 'kube-dns';

export function affectsUpgrades(pod: Workload): boolean {
  const { metadata, spec, status } = pod;
  if (status.phase === 'Succeeded' || status.phase === 'Failed') return false;
  const marks = [Object.keys(metadata.annotations), selectorsOf(pod), spec.tolerations, spec.resourceClaims];
  return isClusterDns(pod) || marks.some(({ length }) => length > 0);
}
