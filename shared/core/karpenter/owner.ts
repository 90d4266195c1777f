import type { Metadata } from '../model/objects.ts';

/** The tool that manages an object. A lasting change has to go through it. */
export type Owner =
  | { tool: 'argocd'; application?: string }
  | { tool: 'flux'; kind: 'HelmRelease' | 'Kustomization'; name?: string; namespace?: string }
  | HelmOwner
  | { tool: 'none' };

export interface HelmOwner {
  tool: 'helm';
  release: string;
  namespace: string;
  /** Terraform's Helm provider made the release, and its next apply would undo a `helm upgrade`. */
  byTerraform?: boolean;
  /** Helm 4 applied it server-side, as it will each upgrade. */
  serverSide?: boolean;
}

export type GitOpsOwner = Extract<Owner, { tool: 'argocd' | 'flux' }>;

export const isGitOps = (owner: Owner | undefined): owner is GitOpsOwner =>
  owner?.tool === 'argocd' || owner?.tool === 'flux';

const FLUX = [
  { kind: 'HelmRelease', prefix: 'helm.toolkit.fluxcd.io', manager: 'helm-controller' },
  { kind: 'Kustomization', prefix: 'kustomize.toolkit.fluxcd.io', manager: 'kustomize-controller' },
] as const;

/** GitOps tools come first: the charts that they render carry Helm's labels too. */
export function ownerOf({ labels, annotations, managedFields, namespace }: Metadata): Owner {
  const managers = managedFields.map(({ manager }) => manager ?? '');

  const application =
    annotations['argocd.argoproj.io/tracking-id']?.split(':')[0] ?? labels['argocd.argoproj.io/instance'];
  if (application || managers.some((manager) => manager.startsWith('argocd-'))) {
    // Argo CD's older tracking method puts the application's name in the instance label.
    return { tool: 'argocd', application: application ?? labels['app.kubernetes.io/instance'] };
  }

  for (const { kind, prefix, manager } of FLUX) {
    const name = labels[`${prefix}/name`];
    if (name || managers.includes(manager))
      return { tool: 'flux', kind, name, namespace: labels[`${prefix}/namespace`] };
  }

  // Helm adds the annotations as it installs. Its labels are the chart's, so the output of `helm template` has them too.
  const release = annotations['meta.helm.sh/release-name'];
  const releaseNamespace = annotations['meta.helm.sh/release-namespace'] ?? namespace;
  if (!release || !releaseNamespace) return { tool: 'none' };
  return {
    tool: 'helm',
    release,
    namespace: releaseNamespace,
    byTerraform: managers.some((manager) => manager.startsWith('terraform-provider-helm')),
    serverSide: managedFields.some(({ manager, operation }) => manager === 'helm' && operation === 'Apply'),
  };
}
