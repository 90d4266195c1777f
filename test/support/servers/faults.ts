/**
 * Each rule's fault, caused in a real API server. `healthy` builds the cluster before it, `cause` breaks it and
 * returns the errors that the controller would log, and `works` proves the cluster healthy after the remedy.
 */
import { expect, onTestFinished, vi } from 'vitest';
import { iso } from '../../../shared/base/time.ts';
import { smallCrds, withConversion } from '../crds.ts';
import { ERRORS } from '../log-lines.ts';
import { admissionConfig, admissionConfigs, conversionTo, nodeClaim, nodePool } from '../objects.ts';
import { startKarpenter } from './karpenter.ts';
import { startKubernetes } from './kubernetes.ts';

const PATIENCE = { timeout: 30_000, interval: 200 };
const SECRET = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'karpenter-cert', namespace: 'karpenter' } };
const DEPLOYMENT = {
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name: 'karpenter', namespace: 'karpenter' },
};

/** The tests audit as the reader, and a remedy names the kubeconfig of its audit. Mending takes an admin's. */
export const asAdmin = (command) => command.replaceAll('/reader.kubeconfig', '/admin.kubeconfig');

/** The API server takes a moment to act on a new webhook or CRD. */
export const eventually = (action) => vi.waitFor(action, PATIENCE);
export const errorOf = (action) =>
  eventually(() =>
    action().then(
      () => Promise.reject(new Error('it succeeded')),
      ({ message }) => message,
    ),
  );
const touch = (kubernetes, object) =>
  kubernetes.patch(object, { metadata: { annotations: { touched: String(Date.now()) } } });

export const installCrds = ({ kubernetes, crds }, release, conversion) =>
  kubernetes.applyAll(withConversion(crds(release), conversion));

async function installAlpha(cluster) {
  await installCrds(cluster, '0.27.0');
  await cluster.kubernetes.applyAll(admissionConfigs('0.27.0', { caBundle: cluster.karpenter.caBundle }));
}

export async function installV1(cluster) {
  await installCrds(cluster, '1.0.2', conversionTo({ caBundle: cluster.karpenter.caBundle }));
  await cluster.kubernetes.apply(nodeClaim('sound'));
}

/** 0.37.0, whose webhooks are off, with NodeClaims stored at v1beta1. */
export async function installBeta(cluster) {
  await installCrds(cluster, '0.37.3');
  for (const name of ['old-a', 'old-b']) {
    await cluster.kubernetes.apply({ apiVersion: 'v1', kind: 'Node', metadata: { name: `node-${name}` } });
    await cluster.kubernetes.apply(nodeClaim(name, { version: 'v1beta1' }));
  }
}

export const FAULTS = {
  'webhook-stale-admission': {
    version: '1.0.2',
    healthy: installV1,
    async cause({ kubernetes, karpenter }) {
      await kubernetes.applyAll(admissionConfigs('0.37.3', { caBundle: karpenter.caBundle }));
      return [await errorOf(() => touch(kubernetes, nodeClaim('sound')))];
    },
    async works({ kubernetes }) {
      await eventually(() => touch(kubernetes, nodeClaim('sound')));
      expect(await kubernetes.shell('kubectl get validatingwebhookconfigurations -o name')).toContain('example.com');
    },
  },

  'conversion-panic': {
    version: '1.0.1',
    healthy: installV1,
    async cause({ kubernetes, karpenter }) {
      await kubernetes.apply(nodePool('default', { version: 'v1beta1' }), 'kustomize-controller');
      expect(await errorOf(() => kubernetes.apply(nodePool('default'), 'kustomize-controller'))).toMatch(
        /conversion webhook .* EOF/,
      );
      return karpenter.errors.slice(0, 1);
    },
    works: ({ kubernetes }) => kubernetes.apply(nodePool('default'), 'kustomize-controller'),
  },

  'webhook-cert-secret-empty': {
    version: '0.27.0',
    healthy: installAlpha,
    async cause({ kubernetes }) {
      await kubernetes.applyAll(admissionConfigs('0.27.0'));
      return [ERRORS.noCertificate()];
    },
    /** A restarted controller fills the Secret, if there is one, and every caBundle. */
    async afterStep(cluster) {
      const restarted = (await cluster.kubernetes.get(DEPLOYMENT)).spec.template.metadata.annotations;
      if (restarted && (await cluster.kubernetes.get(SECRET))) await installAlpha(cluster);
    },
    works: (_, lastOutput) => expect(Date.parse(lastOutput.replace('notAfter=', ''))).toBeGreaterThan(Date.now()),
  },

  'nodeclassref-incomplete': {
    version: '0.37.0',
    healthy: installBeta,
    async cause(cluster) {
      const { kubernetes, karpenter } = cluster;
      await karpenter.run('1.0.2', { webhooks: false });
      await installCrds(cluster, '1.0.2');
      await kubernetes.apply(nodeClaim('sound'));
      const claims = ['old-a', 'old-b'].map((name) => nodeClaim(name));
      for (const claim of claims) await kubernetes.remove(claim);
      // From 1.30 the server refuses only the full update that 1.0.2 sends, and in other words.
      if (kubernetes.version !== '1.29.4') return claims.map(({ metadata }) => ERRORS.noGroup(metadata.name));
      return Promise.all(
        claims.map((claim) => errorOf(() => kubernetes.patch(claim, { metadata: { finalizers: null } }))),
      );
    },
    /** The charts are not at hand, so the test applies what they contain. */
    async afterStep(cluster, command, at) {
      if (command.startsWith('helm upgrade karpenter ')) await cluster.karpenter.run('1.0.14', { startedAt: iso(at) });
      if (command.startsWith('helm upgrade --install'))
        await installCrds(cluster, '1.0.2', conversionTo({ caBundle: cluster.karpenter.caBundle }));
    },
    works: (_, lastOutput) =>
      expect(lastOutput.trim().split('\n').slice(1)).toEqual([expect.stringMatching(/^sound +karpenter\.k8s\.aws/)]),
  },

  'webhook-config-missing': {
    version: '0.27.0',
    healthy: installAlpha,
    async cause({ kubernetes }) {
      await kubernetes.remove(admissionConfig('defaulting.webhook.karpenter.sh'));
      return [ERRORS.noConfig()];
    },
    /** The chart is not at hand, so the test applies what it contains. */
    afterStep: (cluster, command) =>
      command.includes('helm upgrade karpenter ') && command.includes('--version v0.27.0') && installAlpha(cluster),
    works: (_, lastOutput) => expect(lastOutput).toContain('defaulting.webhook.karpenter.sh'),
  },

  'webhook-service-missing': {
    version: '0.37.0',
    healthy: installBeta,
    async cause(cluster) {
      const { kubernetes, karpenter } = cluster;
      await karpenter.run('1.0.4');
      await installCrds(cluster, '1.0.2', conversionTo({ caBundle: karpenter.caBundle, namespace: 'kube-system' }));
      return [await errorOf(() => kubernetes.request('GET', '/apis/karpenter.sh/v1/nodeclaims'))];
    },
    works: (_, lastOutput) => expect(lastOutput).toContain('old-a'),
  },
};

/** A cluster in the healthy state before a fault, with the shipped RBAC applied. It lasts for one test. */
export async function clusterBefore(fault, version, { crds = smallCrds, ...options } = {}) {
  const kubernetes = await startKubernetes(version, options);
  onTestFinished(() => kubernetes.stop());
  const karpenter = await startKarpenter(kubernetes, fault.version);
  onTestFinished(() => karpenter.stop());
  const cluster = { kubernetes, karpenter, crds };
  await kubernetes.shell('kubectl apply -f infra/rbac.yaml', process.cwd());
  await fault.healthy(cluster);
  return cluster;
}

/** Runs a printed command, with the cluster's folder as home. The admin's kubeconfig stands in for the one from EKS. */
export function paste({ kubernetes }, command, cwd) {
  const [, file] = /^aws eks update-kubeconfig .* --kubeconfig (\S+)$/.exec(command) ?? [];
  const runnable = file ? `mkdir -p "$(dirname ${file})" && cp "$KUBECONFIG" ${file}` : command;
  return kubernetes.shell(`export HOME="$(dirname "$KUBECONFIG")"; ${asAdmin(runnable)}`, cwd);
}

/**
 * Runs each kubectl command of a remedy exactly as it was printed, then proves that the cluster works. `at` is the
 * time by the test's clock: a pod that the remedy starts must be younger than the lines that the old one logged.
 */
export async function followRemedy(fault, cluster, commands, at = Date.now()) {
  let output;
  for (const [index, command] of commands.entries()) {
    const run = () => paste(cluster, command);
    if (/^(?:kubectl|aws eks update-kubeconfig) /.test(command))
      output = await (index === commands.length - 1 ? eventually(run) : run());
    await fault.afterStep?.(cluster, command, at);
  }
  await fault.works(cluster, output);
}
