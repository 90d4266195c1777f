/**
 * Clusters as they stand before an upgrade that would break them, in a real API server. Helm, Argo CD and Karpenter are
 * not at hand, so `afterStep` does what they would. `works` takes the upgrade, or the part of it that used to fail.
 */
import { expect, test } from 'vitest';
import { KUBELET_ANNOTATION } from '../../../shared/core/karpenter/upgrades.ts';
import { CONVERTED_CRDS } from '../../../shared/core/karpenter/webhooks.ts';
import { ARGO_CD, admissionConfigs, conversionTo, nodeClaim, nodePool } from '../objects.ts';
import { helmMarks, node, OWNED_BY_NAMESPACE, preflightJson, rulesOf } from '../preflight.ts';
import { asAdmin, clusterBefore, errorOf, eventually, installBeta, installCrds, installV1 } from './faults.ts';

const crdNamed = (name) => ({
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name },
});

const convert = (cluster, release, options) =>
  installCrds(cluster, release, conversionTo({ caBundle: cluster.karpenter.caBundle, ...options }));

const claimsHaveGroups = ({ kubernetes }) =>
  eventually(async () => {
    const { items } = await kubernetes.request('GET', '/apis/karpenter.sh/v1/nodeclaims');
    expect(items.map(({ spec }) => spec.nodeClassRef.group)).toEqual(['karpenter.k8s.aws', 'karpenter.k8s.aws']);
  });

const upgradesController = ({ command = '' }) => command.startsWith('helm upgrade karpenter ');
const upgradesCrds = ({ command = '' }) => command.startsWith('helm upgrade --install karpenter-crd ');

const UPGRADES = [
  {
    rule: 'webhook-stale-admission',
    from: 'Argo CD and owned configurations',
    version: '0.37.3',
    to: '1.0.14',
    async healthy(cluster) {
      const { kubernetes, karpenter } = cluster;
      await karpenter.run('0.37.3', { marks: ARGO_CD });
      await convert(cluster, '0.37.3');
      for (const config of admissionConfigs('0.37.3', { caBundle: karpenter.caBundle })) {
        await kubernetes.apply(config, 'argocd-controller');
        await kubernetes.patch(config, { metadata: OWNED_BY_NAMESPACE });
      }
    },
    async afterStep({ kubernetes, karpenter }, { text }) {
      if (!text.startsWith('First run 0.37.8')) return;
      await karpenter.run('0.37.8', { marks: ARGO_CD });
      for (const config of admissionConfigs('0.37.8'))
        await kubernetes.patch(config, { metadata: { ownerReferences: null } });
    },
    works: (_, lastOutput) => expect(lastOutput.match(/<none>/g)).toHaveLength(4),
  },
  {
    rule: 'conversion-panic',
    from: 'fields applied at v1beta1',
    version: '0.37.8',
    to: '1.0.1',
    async healthy(cluster) {
      await convert(cluster, '0.37.3');
      await cluster.kubernetes.apply(nodePool('default', { version: 'v1beta1' }), 'kustomize-controller');
    },
    async works(cluster) {
      await convert(cluster, '1.0.2');
      await cluster.kubernetes.apply(nodePool('default'), 'kustomize-controller');
    },
  },
  {
    rule: 'nodeclassref-incomplete',
    from: 'webhooks that are off',
    version: '0.37.0',
    to: '1.0.14',
    async healthy(cluster) {
      await installBeta(cluster);
      for (const name of CONVERTED_CRDS)
        await cluster.kubernetes.patch(crdNamed(name), { metadata: helmMarks('karpenter-crd') });
    },
    async afterStep(cluster, step) {
      if (upgradesController(step)) await cluster.karpenter.run('0.37.8');
      if (upgradesCrds(step)) await convert(cluster, '0.37.3');
    },
    works: claimsHaveGroups,
  },
  {
    rule: 'nodeclassref-incomplete',
    from: 'a NodePool with an empty group',
    version: '1.0.14',
    to: '1.14.1',
    async healthy(cluster) {
      await installV1(cluster);
      await cluster.kubernetes.apply(nodePool('bare', { nodeClassRef: { group: '', kind: '', name: 'default' } }));
    },
    works: (_, lastOutput) => expect(lastOutput).toMatch(/bare +karpenter\.k8s\.aws +EC2NodeClass/),
  },
  {
    rule: 'webhook-service-missing',
    from: "the main chart's CRDs outside kube-system",
    version: '0.37.0',
    to: '0.37.8',
    healthy: installBeta,
    async works({ kubernetes }) {
      expect((await kubernetes.get(crdNamed('nodepools.karpenter.sh'))).metadata).toMatchObject(
        helmMarks('karpenter-crd'),
      );
    },
  },
  {
    rule: 'webhook-service-missing',
    from: 'a target that nothing has called yet',
    version: '0.37.8',
    to: '1.0.14',
    async healthy(cluster) {
      await installBeta(cluster);
      await convert(cluster, '0.37.3', { namespace: 'kube-system' });
    },
    works: claimsHaveGroups,
  },
  {
    rule: 'crd-stored-version',
    from: 'objects that 1.0.2 never migrates',
    version: '1.0.2',
    to: '1.14.1',
    async healthy(cluster) {
      await installBeta(cluster);
      await convert(cluster, '1.0.2');
      expect(await errorOf(() => installCrds(cluster, '1.14.1'))).toContain('status.storedVersions');
    },
    async afterStep({ kubernetes, karpenter }, step) {
      if (!upgradesController(step)) return;
      await karpenter.run('1.0.14');
      const annotations = { 'karpenter.sh/stored-version-migrated': 'true' };
      for (const name of ['old-a', 'old-b'])
        await eventually(() => kubernetes.patch(nodeClaim(name), { metadata: { annotations } }));
      for (const name of CONVERTED_CRDS)
        await kubernetes.shell(
          `kubectl patch crd ${name} --subresource=status --type=merge -p '{"status":{"storedVersions":["v1"]}}'`,
        );
    },
    async works(cluster) {
      await installCrds(cluster, '1.14.1');
      await claimsHaveGroups(cluster);
    },
  },
  {
    rule: 'kubelet-compat-annotation',
    from: 'a converted NodePool',
    version: '1.0.14',
    to: '1.5.8',
    async healthy(cluster) {
      await installV1(cluster);
      await cluster.kubernetes.apply(nodePool('tuned', { annotations: { [KUBELET_ANNOTATION]: '{"maxPods":20}' } }));
    },
    async works({ kubernetes }) {
      expect((await kubernetes.get(nodePool('tuned'))).metadata.annotations).toBeUndefined();
    },
  },
  {
    rule: 'do-not-evict-dropped',
    from: "a pod's old annotation",
    version: '0.37.8',
    to: '1.0.14',
    async healthy(cluster) {
      await convert(cluster, '0.37.3');
      const metadata = { name: 'job', namespace: 'default', annotations: { 'karpenter.sh/do-not-evict': 'true' } };
      await cluster.kubernetes.applyAll([
        node('system-a'),
        { apiVersion: 'v1', kind: 'Pod', metadata, spec: { containers: [{ name: 'job', image: 'job' }] } },
      ]);
    },
    works: (_, lastOutput) => expect(lastOutput).toContain('pod/job annotated'),
  },
];

/** Signed in with no more than the shipped RBAC. Every release here supports Kubernetes 1.29. */
export function testUpgradesWith(crds) {
  test.for(UPGRADES)(
    'preflight names $rule, from $from, and passes once its printed remedy is run',
    async (upgrade) => {
      const cluster = await clusterBefore(upgrade, '1.29.4', { crds });
      const { kubernetes } = cluster;
      const preflight = () =>
        preflightJson('--kubeconfig', kubernetes.kubeconfigFor('reader'), '--to', upgrade.to, '--strict');

      const before = await preflight();
      expect({ blockers: rulesOf(before.blockers), exitCode: before.exitCode }).toEqual({
        blockers: [upgrade.rule],
        exitCode: 1,
      });

      let output;
      for (const step of before.blockers[0].remedy) {
        if (step.command?.startsWith('kubectl '))
          output = await eventually(() => kubernetes.shell(asAdmin(step.command)));
        await upgrade.afterStep?.(cluster, step);
      }
      expect(await preflight()).toMatchObject({ verdict: 'ready', blockers: [], unchecked: [], exitCode: 0 });
      await upgrade.works(cluster, output);
    },
  );
}
