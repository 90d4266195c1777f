/** Commands for a person to paste. Each is pinned to its cluster, so a failed first step cannot misdirect the rest. */
import { quote } from 'shlex';
import type { Step } from '../../findings/finding.ts';
import { installOf, type Scene } from '../rule.ts';

export type Word = string | number | readonly string[];

/** A shell command whose interpolated values stay single words. A list becomes one word per item. */
export function sh(parts: TemplateStringsArray, ...values: Word[]): string {
  const quoted = values.map((value) =>
    [value]
      .flat()
      .map((word) => quote(String(word)))
      .join(' '),
  );
  return String.raw({ raw: parts }, ...quoted);
}

function contextOf({ origin }: Scene): string | undefined {
  if (origin.type === 'files') return undefined;
  return origin.type === 'eks' ? origin.cluster.id : origin.context;
}

const pinned =
  (program: string, contextFlag: string) =>
  (scene: Scene) =>
  (parts: TemplateStringsArray, ...values: Word[]): string => {
    const context = contextOf(scene);
    return `${program} ${sh(parts, ...values)}${context ? ` ${contextFlag} ${quote(context)}` : ''}`;
  };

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
export const inCluster = (scene: Scene, steps: Step[]): Step[] =>
  steps.some(({ command }) => /\b(?:kubectl|helm) /.test(command ?? '')) ? [selectCluster(scene), ...steps] : steps;

export function selectCluster(scene: Scene): Step {
  const { origin, cluster } = scene;
  if (origin.type === 'eks') {
    const { name, region, account } = origin.cluster;
    return safe(
      `Select the cluster, with credentials for account ${account}.`,
      sh`aws eks update-kubeconfig --name ${name} --region ${region}`,
    );
  }
  if (origin.type === 'kubeconfig') {
    const select = sh`kubectl config use-context ${origin.context}`;
    return safe('Select the cluster.', origin.file ? `${sh`export KUBECONFIG=${origin.file}`} && ${select}` : select);
  }
  const name = installOf(scene)?.clusterName ?? (cluster.account ? cluster.name : undefined);
  return safe(
    `Make sure that kubectl points at ${name ? `the cluster ${name}` : 'the affected cluster'}.`,
    'kubectl config current-context',
  );
}

/** For when the install was not read: prints its namespace, name and image. */
export const locateKarpenter = (scene: Scene): Step =>
  safe(
    "Find Karpenter's namespace, Deployment and image. Where the image has a digest, that decides what runs.",
    kubectl(scene)`get deployments -A -l app.kubernetes.io/name=karpenter -o wide`,
  );
