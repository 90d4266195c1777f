/** What the audit rules report for a cluster that is projected onto a later release. */
import { describe, expect, test } from 'vitest';
import releases from '../../../shared/core/karpenter/releases.json' with { type: 'json' };
import { KUBELET_ANNOTATION } from '../../../shared/core/karpenter/upgrades.ts';
import { commandsOf, fileWith } from '../../support/command-line.ts';
import { dumpedCrds } from '../../support/crds.ts';
import {
  ARGO_CD,
  admissionConfigs,
  appliedAt,
  controller,
  conversionTo,
  FLUX,
  nodeClaim,
  nodePool,
} from '../../support/objects.ts';
import {
  dumpFlags,
  helmMarks,
  marked,
  OWNED_BY_NAMESPACE,
  preflightJson,
  rulesOf,
  soundCluster,
} from '../../support/preflight.ts';

const check = (objects, to, ...flags) => preflightJson(...dumpFlags(objects), '--to', to, ...flags);
const blockersOf = async (...args) => rulesOf((await check(...args)).blockers);
const commandsIn = (concern) => commandsOf(concern).join('\n');

const betaOnly = (marks = {}) =>
  marked(dumpedCrds('0.37.3'), marks).map((crd) => ({
    ...crd,
    spec: { ...crd.spec, versions: crd.spec.versions.filter(({ name }) => name === 'v1beta1') },
  }));

test.for([
  ['0.37.3', '0.37.8'],
  ['0.37.3', '1.0.14'],
  ['0.36.9', '1.0.14'],
  ['1.0.2', '1.0.14'],
  ['1.0.14', '1.14.1'],
  ['1.5.0', '1.5.8'],
  ['1.5.0', 'latest'],
])('nothing blocks a healthy %s on its way to %s', async ([from, to]) => {
  expect(await check(soundCluster(from), to)).toMatchObject({ verdict: 'ready', blockers: [], exitCode: 0 });
});

describe('webhook-stale-admission', () => {
  const under = (marks, version, owner = OWNED_BY_NAMESPACE) => [
    ...soundCluster(version, { marks }),
    ...marked(admissionConfigs(version), owner),
  ];

  test('blocks where Argo CD will not prune, and never has a webhook deleted that is still in use', async () => {
    const { blockers, exitCode } = await check(under(ARGO_CD, '0.37.3'), '1.0.14');
    expect({ blockers, exitCode }).toMatchObject({
      blockers: [{ rule: 'webhook-stale-admission', step: 2, objectCount: 4 }],
      exitCode: 1,
    });
    expect(JSON.stringify(blockers[0].remedy)).toContain('First run 0.37.8');
    expect(commandsIn(blockers[0])).not.toContain('delete');
  });

  test('has only the webhook deleted whose owner no earlier release removes', async () => {
    const { blockers } = await check(under(ARGO_CD, '0.27.0'), '0.27.8');
    const stale = blockers.find(({ rule }) => rule === 'webhook-stale-admission');
    expect(stale.remedy.at(-1).text).toContain('turn automatic sync back on');
    expect(stale.remedy.at(-2)).toMatchObject({
      command: 'kubectl delete mutatingwebhookconfiguration/defaulting.webhook.karpenter.sh --ignore-not-found',
      onlyIf: expect.stringContaining('sync is paused'),
    });
  });

  test.for([
    ['the step that removes the owner', under(ARGO_CD, '0.37.3'), '0.37.8'],
    ['Argo CD, once the owner is gone', under(ARGO_CD, '0.37.8', {}), '1.0.14'],
    ['Helm', under({}, '0.37.3'), '1.0.14'],
    ['Flux', under(FLUX, '0.37.3'), '1.0.14'],
    ['a leftover that no longer matches anything', [...soundCluster('1.5.0'), ...admissionConfigs('0.37.3')], '1.6.8'],
  ])('spares %s', async ([, objects, to]) => {
    expect(await blockersOf(objects, to)).toEqual([]);
  });

  test('blocks on what an earlier upgrade left, which no chart will prune', async () => {
    const { blockers } = await check([...soundCluster('1.0.2'), ...admissionConfigs('0.37.3')], 'latest');
    expect(blockers).toMatchObject([{ rule: 'webhook-stale-admission', step: 1 }]);
    expect(JSON.stringify(blockers[0].remedy)).toContain('Karpenter 1.0.2 is still running');
  });
});

describe('fields applied at v1beta1', () => {
  const applied = (version, readAt) => [
    ...soundCluster(version),
    nodePool('default', { version: readAt, ...appliedAt('v1beta1') }),
  ];

  test('block a release whose converter panics, and not one in which it is fixed', async () => {
    const { blockers } = await check(applied('0.37.8', 'v1beta1'), '1.0.1');
    expect(blockers).toMatchObject([{ rule: 'conversion-panic', objects: [{ name: 'default' }] }]);
    expect(JSON.stringify(blockers[0].remedy)).toContain('Make 1.0.14 the target');
    expect(await blockersOf(applied('0.37.8', 'v1beta1'), '1.0.4')).toEqual([]);
  });

  test('block the release that drops v1beta1, and none after it', async () => {
    expect(await blockersOf(applied('1.0.14', 'v1'), '1.1.0')).toEqual(['managed-fields-stale']);
    expect(await check(applied('1.1.0', 'v1'), '1.2.0')).toMatchObject({
      blockers: [],
      warnings: [{ rule: 'managed-fields-stale' }],
    });
  });
});

describe('the conversion target', () => {
  test("blocks where the main chart's CRDs would call kube-system, and the controller is elsewhere", async () => {
    const { blockers } = await check([...soundCluster('0.37.0'), ...betaOnly()], '0.37.8');
    expect(blockers).toMatchObject([
      { rule: 'webhook-service-missing', title: expect.stringContaining('karpenter.kube-system.svc:8443') },
    ]);
    expect(JSON.stringify(blockers[0].remedy)).toContain('webhook.serviceNamespace=karpenter');
  });

  test.for([
    ['a controller in kube-system', [...soundCluster('0.37.0', { namespace: 'kube-system' }), ...betaOnly()]],
    ['the CRD chart', [...soundCluster('0.37.0'), ...betaOnly(helmMarks('karpenter-crd'))]],
  ])('spares %s', async ([, objects]) => {
    const { blockers, warnings } = await check(objects, '0.37.8');
    expect(rulesOf([...blockers, ...warnings])).not.toContain('webhook-service-missing');
  });

  test("only warns where the CRD chart's default name is wrong, as its values may be right", async () => {
    const objects = [...soundCluster('0.37.0', { name: 'nodes' }), ...betaOnly(helmMarks('karpenter-crd'))];
    expect(await check(objects, '0.37.8')).toMatchObject({
      blockers: [],
      warnings: [{ rule: 'webhook-service-missing' }],
    });
  });

  test('blocks on a target that is wrong already, and gives the patch', async () => {
    const crds = dumpedCrds('0.37.3', conversionTo({ namespace: 'kube-system' }));
    const { blockers } = await check([...soundCluster('0.37.8'), ...crds], '1.0.14');
    expect(rulesOf(blockers)).toEqual(['webhook-service-missing']);
    expect(commandsIn(blockers[0])).toContain('"namespace":"karpenter"');
  });
});

describe('nodeclassref-incomplete', () => {
  test.for(['0.37.0', '0.37.8'])(
    'blocks 1.0 while %s has its webhooks off, and retires no NodeClaim',
    async (version) => {
      const { blockers } = await check(soundCluster(version, { webhooks: false }), '1.0.14');
      expect(rulesOf(blockers)).toEqual(['nodeclassref-incomplete']);
      expect(commandsIn(blockers[0])).toMatch(/--version 0\.37\.8 .*webhook\.enabled=true/);
      expect(commandsIn(blockers[0])).not.toMatch(/drain|delete/);
    },
  );

  test('is not reported as passing where the switch cannot be read', async () => {
    const env = { WEBHOOK_PORT: '8443', DISABLE_WEBHOOK: undefined };
    expect(await check(soundCluster('0.37.8', { env }), '1.0.14')).toMatchObject({
      verdict: 'unknown',
      unchecked: expect.arrayContaining([expect.objectContaining({ rule: 'nodeclassref-incomplete' })]),
    });
  });

  test('lets damaged objects reach the newest 1.0, which is part of their remedy, and no further', async () => {
    const objects = [...soundCluster('1.0.2'), nodeClaim('old', { nodeClassRef: { name: 'default' } })];
    expect(await check(objects, '1.0.14')).toMatchObject({
      blockers: [],
      warnings: [{ rule: 'nodeclassref-incomplete' }],
    });
    expect((await check(objects, '1.1.0')).blockers).toMatchObject([
      { rule: 'nodeclassref-incomplete', step: 2, objects: [{ name: 'old' }] },
    ]);
  });

  test('has a NodePool patched while the fields can still change', async () => {
    const objects = [
      ...soundCluster('1.0.14'),
      nodePool('bare', { nodeClassRef: { name: 'default', group: '', kind: '' } }),
    ];
    expect(commandsIn((await check(objects, '1.1.0')).blockers[0])).toContain('patch nodepools.v1.karpenter.sh bare');
  });
});

describe('crd-stored-version', () => {
  test('blocks a jump over 1.0, at the step after it', async () => {
    expect((await check(soundCluster('0.37.8'), '1.1.0')).blockers).toMatchObject([
      { rule: 'crd-stored-version', step: 2, objectCount: 3 },
    ]);
  });

  test('names only the CRD whose migration is not over', async () => {
    const [, claims] = dumpedCrds('1.0.2', conversionTo(), ['v1beta1', 'v1']);
    expect((await check([...soundCluster('1.0.14'), claims], '1.1.0')).blockers).toMatchObject([
      { rule: 'crd-stored-version', objects: [{ name: 'nodeclaims.karpenter.sh' }] },
    ]);
  });

  test('with the CRDs unread, the jump is still blocked, and the check is not reported as passing', async () => {
    const result = await check(controller('0.37.8'), '1.1.0');
    expect(rulesOf(result.blockers)).toEqual(['mandatory-stop']);
    expect(result.unchecked).toContainEqual(expect.objectContaining({ rule: 'crd-stored-version', mayBlock: true }));
  });
});

describe('kubelet-compat-annotation', () => {
  test.for(['1.1.0', '1.14.1'])('blocks %s', async (to) => {
    const objects = [...soundCluster('1.0.14'), nodePool('tuned', { annotations: { [KUBELET_ANNOTATION]: '{}' } })];
    expect((await check(objects, to)).blockers).toMatchObject([
      { rule: 'kubelet-compat-annotation', objects: [{ name: 'tuned' }] },
    ]);
  });

  test('is predicted from the v1beta1 field that becomes the annotation, and does not block 1.0', async () => {
    const pool = nodePool('tuned', { version: 'v1beta1' });
    pool.spec.template.spec.kubelet = { maxPods: 20 };
    expect(await blockersOf([...soundCluster('0.37.8'), pool], '1.1.0')).toContain('kubelet-compat-annotation');
    expect(await blockersOf([...soundCluster('0.37.8'), pool], '1.0.14')).toEqual([]);
  });
});

test('CRDs that nothing upgrades block a release that needs a version which they lack', async () => {
  const inKubeSystem = soundCluster('0.37.0', { namespace: 'kube-system' });
  expect(await blockersOf([...inKubeSystem, ...betaOnly()], '1.0.14')).toContain('crd-missing');
  expect(await blockersOf([...inKubeSystem, ...betaOnly(helmMarks('karpenter-crd'))], '1.0.14')).not.toContain(
    'crd-missing',
  );
});

describe('an image that will not follow the chart', () => {
  const digestOf = (version) => `sha256:${releases.find((one) => one.version === version).digests[0].padEnd(64, '0')}`;
  const withImage = (image) =>
    check(soundCluster('1.5.0', { image: `registry.example/karpenter/controller${image}` }), '1.6.8');

  test.for([
    ['an older digest under the tag', `:1.5.0@${digestOf('1.4.0')}`, '1.4.0'],
    ["a tag and digest that are not the chart's", `:1.5.3@${digestOf('1.5.3')}`, '1.5.3'],
  ])('blocks: %s', async ([, image, running]) => {
    expect((await withImage(image)).blockers).toMatchObject([
      { rule: 'version-skew', title: `A pinned digest would keep ${running} running in place of 1.6.8` },
    ]);
  });

  test.for([
    ['a tag of its own', ':1.5.3'],
    ["a rebuild's digest", `:1.5.0@sha256:${'a'.repeat(64)}`],
    ['a digest with no tag', `@${digestOf('1.5.0')}`],
  ])('warns: %s', async ([, image]) => {
    expect(await withImage(image)).toMatchObject({ blockers: [], warnings: [{ rule: 'version-skew' }] });
  });

  test("is silent on the chart's own digest", async () => {
    expect(await withImage(`:1.5.0@${digestOf('1.5.0')}`)).toMatchObject({ blockers: [], warnings: [] });
  });
});

describe('the Kubernetes range', () => {
  test.for([
    ['1.5.0', '1.33', '--kubernetes 1.34', 2],
    ['1.0.14', '1.25', '--to 1.5.0', 2],
    ['1.5.0', '1.33', '--to 1.5.8 --kubernetes 1.34', null],
    ['1.6.6', '1.34', '--to 1.7.0', null],
    ['1.14.1', '1.36', '--kubernetes 1.37', null],
    ['1.4.0', '1.34', '--to 1.5.8', 1],
  ])('blocks %s on %s given %s', async ([karpenter, kubernetes, flags, step]) => {
    const { blockers } = await preflightJson(
      ...dumpFlags(soundCluster(karpenter), `v${kubernetes}.1`),
      ...flags.split(' '),
    );
    expect(blockers).toMatchObject([{ rule: 'k8s-version-incompatible', step }]);
  });

  test.for([
    ['1.5.0', '1.33', '--to 1.6.8 --kubernetes 1.34'],
    ['1.5.0', '1.32', '--kubernetes 1.33'],
    // It is out of range already, and this stop is on the only way back.
    ['0.37.3', '1.31', '--to 0.37.8'],
  ])('spares %s on %s given %s', async ([karpenter, kubernetes, flags]) => {
    const { blockers } = await preflightJson(
      ...dumpFlags(soundCluster(karpenter), `v${kubernetes}.1`),
      ...flags.split(' '),
    );
    expect(blockers).toEqual([]);
  });
});

test('a rule that is turned off blocks nothing, and is listed as not checked', async () => {
  const objects = [...soundCluster('1.0.2'), ...admissionConfigs('0.37.3')];
  expect(await check(objects, '1.0.14', '--config', fileWith('rules: { webhook-stale-admission: off }'))).toMatchObject(
    {
      verdict: 'ready',
      unchecked: [{ rule: 'webhook-stale-admission', reason: 'it is turned off in the settings' }],
    },
  );
});
