import { describe, expect, test } from 'vitest';
import { assess } from '../../../shared/core/engine/engine.ts';
import releases from '../../../shared/core/karpenter/releases.json' with { type: 'json' };
import { ruleSetFor } from '../../../shared/core/rules/rule-set.ts';
import { liveState } from '../../support/audits.ts';
import { claim, clusterWith, condition, crashing, pool } from '../../support/cluster.ts';
import { dumpedCrds } from '../../support/crds.ts';
import { classErrors, crashLog, repeated } from '../../support/log-lines.ts';
import { ago, appliedAt, controller, nodeClaim } from '../../support/objects.ts';
import { contextOf, testRule } from '../../support/rule-tester.ts';

const immutable = repeated(
  'removing termination finalizer, NodeClaim.karpenter.sh "old" is invalid: spec: Invalid value: "object": spec is immutable',
);
const deleted = { deletionTimestamp: ago(40) };

testRule('nodeclaim-finalizer-stuck', {
  finds: {
    'the update bug of 1.0.1': {
      objects: [...controller('1.0.1'), nodeClaim('old', deleted)],
      log: immutable,
      says: ['fixed in 1.0.4'],
      runs: ['--version 1.0.14', 'old --type=json'],
    },
    'an instance that never finishes terminating': {
      objects: clusterWith(claim('old', [condition('InstanceTerminating', 'True', '', '', 35)], deleted)),
      neverRuns: ['helm'],
    },
  },
  spares: { 'a NodeClaim that has gone': { objects: clusterWith(), log: immutable } },
});

const noKind = (minutes) =>
  crashLog('panic: failed to setup indexer: no matches for kind "NodeClaim" in version "karpenter.sh/v1"', minutes);
const betaOnly = dumpedCrds('0.37.3').map((crd) => ({
  ...crd,
  spec: { ...crd.spec, versions: crd.spec.versions.filter(({ name }) => name !== 'v1') },
}));

testRule('crd-missing', {
  finds: {
    'the cause of a crash loop': {
      objects: [...controller('1.14.1'), crashing()],
      log: noKind(),
      severity: 'critical',
      says: ['NodeClaim at karpenter.sh/v1'],
    },
    'CRDs that Helm left behind, with no log': {
      objects: [...controller('1.0.8'), ...betaOnly],
      says: ['serves only v1beta1'],
      runs: ['karpenter-crd --version 1.0.8'],
    },
  },
  spares: {
    'a controller that has started since': {
      objects: clusterWith(...controller('1.14.1', { startedAt: ago(5) })),
      log: noKind(8),
    },
    'a dump with only one of the CRDs': { objects: [...controller('1.14.1'), dumpedCrds('1.14.1')[0]] },
  },
});

const unconvertible = repeated(
  'failed to list *v1.NodeClaim: request to convert CR from an invalid group/version: karpenter.sh/v1beta1',
);

testRule('crd-stored-version', {
  finds: {
    'objects left at v1beta1': {
      objects: controller('1.1.0'),
      log: unconvertible,
      confidence: 'suspected',
      runs: ['--version 1.0.14'],
      neverRuns: ['patch'],
    },
  },
  spares: { 'a cluster whose lists work again': { objects: clusterWith(), log: unconvertible } },
});

testRule('crd-schema-mismatch', {
  finds: {
    'the object and the field': {
      log: classErrors('EC2NodeClass.karpenter.k8s.aws "gpu" is invalid: spec.amiSelectorTerms: Required value'),
      confidence: 'suspected',
      says: ['EC2NodeClass gpu', 'spec.amiSelectorTerms'],
    },
  },
  spares: {
    "another kind's invalid object": { log: repeated('Node "ip-192-0-2-1" is invalid: spec.taints: Duplicate value') },
  },
});

const annotated = pool('tuned', {
  annotations: { 'compatibility.karpenter.sh/v1beta1-kubelet-conversion': '{"maxPods":40}' },
});

testRule('kubelet-compat-annotation', {
  finds: {
    'the cause of a crash loop on 1.1': {
      objects: [...controller('1.1.0'), crashing('Error', '1.1.0'), annotated],
      severity: 'critical',
      runs: ['annotate nodepools.v1.karpenter.sh tuned'],
    },
    'settings that 1.6 ignores': { objects: clusterWith(annotated), severity: 'warning', says: ['ignores'] },
    "the NodePools in Go's fatal line": {
      log: [
        '2026/12/01 09:58:00 The kubelet compatibility annotation, compatibility.karpenter.sh/v1beta1-kubelet-conversion, is not supported on Karpenter v1.1+. The following NodePools still have the compatibility annotation: a, b',
      ],
      confidence: 'suspected',
      says: ['NodePool a and b'],
    },
  },
  spares: { '1.0, which honours it': { objects: [...controller('1.0.8'), annotated], outcome: 'not-applicable' } },
});

testRule('managed-fields-stale', {
  finds: {
    'an applied NodePool': {
      objects: clusterWith(pool('old', appliedAt('v1beta1'))),
      confidence: 'latent',
      runs: ['patch nodepools.karpenter.sh/old'],
    },
  },
  spares: {
    'a version that the CRD still has': {
      objects: [...controller('1.0.8'), ...dumpedCrds('1.0.2'), pool('old', appliedAt('v1beta1'))],
    },
  },
});

const incompatible = repeated('karpenter is not compatible with kubernetes version (version=1.34)');

testRule('k8s-version-incompatible', {
  finds: {
    'the nearest release that supports it': {
      objects: controller('1.5.0'),
      kubernetes: 'v1.34.1-eks-1',
      log: incompatible,
      severity: 'warning',
      says: ['1.26 to 1.33'],
      runs: ['--version 1.6.'],
    },
    'no shortcut past 1.0': {
      objects: controller('0.37.0'),
      kubernetes: 'v1.34.1',
      confidence: 'latent',
      neverRuns: ['helm'],
    },
    'a panic as critical': {
      log: crashLog('panic: validating kubernetes version, karpenter version is not compatible with K8s version 1.32'),
      confidence: 'suspected',
      severity: 'critical',
    },
  },
  spares: {
    'the newest minor that it accepts': { objects: controller('1.5.0'), kubernetes: 'v1.33.9', log: incompatible },
    'a release newer than the table': {
      objects: controller('1.99.0'),
      kubernetes: 'v1.60.0',
      outcome: 'not-applicable',
    },
  },
});

const digest = `sha256:${releases.find(({ version }) => version === '1.5.0').digests[0].padEnd(64, '0')}`;

testRule('version-skew', {
  finds: {
    'a pinned digest under a new tag': {
      objects: controller('1.5.2', { image: `registry.example/c:1.5.2@${digest}` }),
      severity: 'warning',
      says: ['says 1.5.2, but 1.5.0'],
    },
    'a chart of another minor, and no upgrade by accident': {
      objects: controller('1.6.0', { image: 'registry.example/c:1.5.0' }),
      severity: 'warning',
      runs: ['--version 1.5.0'],
    },
    "a later patch than the chart's, as a note": {
      objects: controller('1.5.0', { image: 'registry.example/c:1.5.2' }),
      severity: 'info',
    },
  },
  spares: {
    'a mirror with a digest of its own': {
      objects: controller('1.99.0', { image: `registry.example/c:1.99.0@sha256:${'0'.repeat(64)}` }),
    },
  },
});

testRule('rbac-forbidden', {
  finds: {
    'the verb and resource': {
      objects: clusterWith(),
      log: repeated(
        'volumeattachments.storage.k8s.io is forbidden: User "system:serviceaccount:karpenter:karpenter" cannot list resource "volumeattachments" in API group "storage.k8s.io" at the cluster scope',
      ),
      confidence: 'suspected',
      severity: 'critical',
      says: ['may not list volumeattachments'],
      runs: ['--version 1.14.1'],
    },
  },
  spares: {
    'a namespace that is being deleted': {
      log: repeated(
        'events "x" is forbidden: unable to create new content in namespace apps because it is being terminated',
      ),
    },
  },
});

describe('an upgrade of the control plane that has begun', () => {
  async function observed(karpenter, kubernetesVersion, overrides) {
    const context = contextOf(await liveState(controller(karpenter), { kubernetesVersion }), overrides);
    return assess(ruleSetFor(), context, []).find(({ check }) => check.rule === 'k8s-version-incompatible')
      .observations;
  }

  test.for([
    ['1.5.0', '1.33.4', '1.34'],
    ['0.27.0', '1.25.1', '1.26'],
  ])(
    'fires at once for %s on %s going to %s, and is the same finding afterwards',
    async ([karpenter, running, kubernetesTarget]) => {
      const during = await observed(karpenter, running, { kubernetesTarget });
      expect(during).toMatchObject([
        { confidence: 'confirmed', grace: 0, title: expect.stringContaining(`${kubernetesTarget}, which`) },
      ]);
      const past = { open: [{ rule: 'k8s-version-incompatible', subject: during[0].subject, firing: true }] };
      expect(await observed(karpenter, `${kubernetesTarget}.0`, { past })).toMatchObject([
        { subject: during[0].subject },
      ]);
    },
  );

  test('is spared where Karpenter supports the new version', async () => {
    expect(await observed('1.5.0', '1.32.4', { kubernetesTarget: '1.33' })).toEqual([]);
  });
});
