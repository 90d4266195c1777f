/** Commands for a person to paste. Each is pinned to its cluster, so a failed first step cannot misdirect the rest. */
import { sh, type Word } from '../../base/shell.ts';
import { type AuditContext, installOf } from '../context/audit-context.ts';
import type { Step } from '../findings/finding.ts';

/** `aws eks update-kubeconfig` would rewrite the user's own entry, and switch the context of every terminal. */
const OWN_KUBECONFIG = '--kubeconfig ~/.karpwatch/kubeconfig';

function clusterFlags({ origin }: AuditContext, contextFlag: string): string {
  if (origin.type === 'files') return '';
  if (origin.type === 'eks') return `${sh` ${contextFlag} ${origin.cluster.id}`} ${OWN_KUBECONFIG}`;
  return sh` ${contextFlag} ${[origin.context, ...(origin.file ? ['--kubeconfig', origin.file] : [])]}`;
}

const pinned =
  (program: string, contextFlag: string) =>
  (context: AuditContext) =>
  (parts: TemplateStringsArray, ...values: Word[]): string =>
    `${program} ${sh(parts, ...values)}${clusterFlags(context, contextFlag)}`;

export const kubectl = pinned('kubectl', '--context');
export const helm = pinned('helm', '--kube-context');

export const safe = (text: string, command?: string): Step => ({ text, command, risk: 'safe' });

export const disruptive = (text: string, command?: string, onlyIf?: string): Step => ({
  text,
  command,
  risk: 'disruptive',
  onlyIf,
});

export const destructive = (text: string, command: string, onlyIf: string): Step => ({
  text,
  command,
  risk: 'destructive',
  onlyIf,
});

/** Puts the choice of cluster before steps that act on one. */
export const inCluster = (context: AuditContext, steps: Step[]): Step[] =>
  steps.some(({ command }) => /\b(?:kubectl|helm) /.test(command ?? '')) ? [selectCluster(context), ...steps] : steps;

export function selectCluster(context: AuditContext): Step {
  const { origin, cluster } = context;
  if (origin.type === 'eks') {
    const { name, region, account } = origin.cluster;
    return safe(
      `With credentials for account ${account}, add the cluster to a separate kubeconfig for these steps. If you sign in to it through a role, add --role-arn.`,
      `${sh`aws eks update-kubeconfig --name ${name} --region ${region}`} ${OWN_KUBECONFIG}`,
    );
  }
  if (origin.type === 'kubeconfig')
    return safe(
      'Make sure that the cluster answers. Each command below names its context.',
      kubectl(context)`get --raw /version`,
    );
  const name = installOf(context)?.clusterName ?? (cluster.account ? cluster.name : undefined);
  return safe(
    `Make sure that kubectl points at ${name ? `the cluster ${name}` : 'the affected cluster'}.`,
    'kubectl config current-context',
  );
}

/** For when the install was not read: prints its namespace, name and image. */
export const locateKarpenter = (context: AuditContext): Step =>
  safe(
    "Find Karpenter's namespace, Deployment and image. If the image has a digest, the digest decides which version runs.",
    kubectl(context)`get deployments -A -l app.kubernetes.io/name=karpenter -o wide`,
  );
