import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { CHANGES } from '../../../shared/core/preflight/changes/catalog.ts';
import { CHECK_IDS } from '../../../shared/core/preflight/preflight.ts';
import { dumpedCrds } from '../../support/crds.ts';
import {
  admissionConfigs,
  ago,
  appliedAt,
  controller,
  conversionTo,
  FLUX,
  nodeClaim,
  nodePool,
} from '../../support/objects.ts';
import {
  classWith,
  dumpFlags,
  helmMarks,
  marked,
  node,
  preflightJson,
  provisioner,
  soundCluster,
  workload,
} from '../../support/preflight.ts';

function betaPool(template, spec = {}) {
  const pool = nodePool('default', { version: 'v1beta1' });
  return {
    ...pool,
    spec: { ...spec, template: { ...template, spec: { ...pool.spec.template.spec, ...template.spec } } },
  };
}

function crdsWithStatus(fields, marks) {
  const properties = { status: { properties: Object.fromEntries(fields.map((field) => [field, {}])) } };
  const [classes, ...others] = marked(dumpedCrds('0.37.3', conversionTo()), marks);
  const versions = classes.spec.versions.map((version) => ({
    ...version,
    schema: { openAPIV3Schema: { properties } },
  }));
  return [{ ...classes, spec: { ...classes.spec, versions } }, ...others];
}

const withVariables = (version, env) => controller(version, { env: { WEBHOOK_PORT: '8443', ...env } });
const selecting = (key, value) => workload('web', { spec: { nodeSelector: { [key]: value } } });
const allowing = (key, values) =>
  workload('web', {
    spec: {
      affinity: {
        nodeAffinity: {
          requiredDuringSchedulingIgnoredDuringExecution: {
            nodeSelectorTerms: [{ matchExpressions: [{ key, operator: 'In', values }] }],
          },
        },
      },
    },
  });
const tolerating = (...keys) => workload('web', { spec: { tolerations: keys.map((key) => ({ key })) } });
const dnsOn = (nodeName) => workload(`coredns-${nodeName}`, { labels: { 'k8s-app': 'kube-dns' }, spec: { nodeName } });
const inZone = (zone) => node(`system-${zone}`, { labels: { 'topology.kubernetes.io/zone': zone } });
const twoReplicas = controller('0.37.8')
  .slice(0, 1)
  .map((one) => ({ ...one, spec: { ...one.spec, replicas: 2 } }));
const ownNode = node('spot-a', { labels: { 'karpenter.sh/nodepool': 'default' } });
const claimAged = (hours) => nodeClaim('default-x2m8q', { version: 'v1beta1', creationTimestamp: ago(hours * 60) });
const alias = (name, spec) => classWith({ amiSelectorTerms: [{ alias: name }], ...spec });
const RESERVING = classWith({ capacityReservationSelectorTerms: [{ id: 'cr-1' }] });
const DO_NOT_DISRUPT = { 'karpenter.sh/do-not-disrupt': 'true' };
const ACCELERATOR = 'karpenter.k8s.aws/instance-accelerator-name';

/** By check: the running release, the flags, what is added to a healthy cluster, and whether that blocks, warns or is spared. */
const CASES = {
  'release-known-bad': [
    ['1.8.0', '--to 1.8.4', [], 'blocks'],
    ['0.29.0', '--to 0.29.1', [], 'blocks'],
    ['0.27.0', '--to 0.28.0', [], 'blocks'],
    ['1.8.0', '--to 1.8.5', [], 'spares'],
  ],
  'mandatory-stop': [
    ['0.31.0', '--to 0.33.0', [], 'blocks'],
    ['0.32.10', '--to 1.0.14', [], 'blocks'],
    ['0.32.1', '--to 0.33.0', [], 'spares'],
    ['0.33.0', '--to 1.0.14', [], 'spares'],
  ],
  'crds-behind': [
    ['0.36.9', '--to 0.37.8', crdsWithStatus(['amis']), 'blocks'],
    ['0.37.3', '--to 0.37.8', crdsWithStatus(['amis'], helmMarks('karpenter-crd')), 'blocks'],
    ['0.37.3', '--to 0.37.8', crdsWithStatus(['conditions']), 'warns'],
    ['0.36.9', '--to 0.37.8', crdsWithStatus(['amis'], FLUX), 'warns'],
    ['0.36.9', '--to 0.37.8', crdsWithStatus(['amis'], helmMarks('karpenter-crd')), 'spares'],
  ],
  'admission-webhooks-dropped': [
    ['0.37.8', '--to 1.0.14', admissionConfigs('0.37.8'), 'warns'],
    ['0.37.8', '--to 1.0.14', [], 'spares'],
  ],
  'alpha-objects-left': [
    ['0.32.10', '--to 0.33.12', [provisioner()], 'blocks'],
    ['0.37.8', '--to 1.0.14', [provisioner()], 'warns'],
    ['0.31.0', '--to 0.32.10', [provisioner()], 'spares'],
  ],
  'provisioner-label-selected': [
    ['0.32.10', '--to 0.33.12', [allowing('karpenter.sh/provisioner-name', ['a', 'b'])], 'blocks'],
    ['0.32.10', '--to 0.33.12', [selecting('karpenter.sh/nodepool', 'a')], 'spares'],
  ],
  'global-settings-dropped': [
    ['0.32.10', '--to 0.33.12', [], 'blocks'],
    ['0.31.0', '--to 0.33.12', [], 'warns'],
    ['0.32.10', '--to 0.33.12', withVariables('0.32.10', { CLUSTER_NAME: 'prod' }), 'spares'],
  ],
  'drift-enabled': [
    ['0.32.10', '--to 0.33.12', [], 'warns'],
    [
      '0.37.8',
      '--to 1.0.14',
      withVariables('0.37.8', { FEATURE_GATES: 'Drift=false,SpotToSpotConsolidation=true' }),
      'warns',
    ],
    ['0.32.10', '--to 0.33.12', withVariables('0.32.10', { FEATURE_GATES: 'Drift=true' }), 'spares'],
    ['0.37.8', '--to 1.0.14', [], 'spares'],
  ],
  'nodepool-resources-set': [
    ['0.33.12', '--to 0.34.13', [betaPool({ spec: { resources: { requests: { cpu: '1' } } } })], 'warns'],
    ['0.33.12', '--to 0.34.13', [betaPool({ spec: { resources: {} } })], 'spares'],
  ],
  'dns-on-karpenter-nodes': [
    ['0.33.12', '--to 0.34.13', [ownNode, dnsOn('spot-a')], 'warns'],
    ['0.33.12', '--to 0.34.13', [ownNode, dnsOn('spot-a'), dnsOn('system-a')], 'spares'],
  ],
  'do-not-evict-dropped': [
    ['0.37.8', '--to 1.0.14', [workload('job', { annotations: { 'karpenter.sh/do-not-evict': 'true' } })], 'blocks'],
    [
      '0.37.8',
      '--to 1.0.14',
      [workload('job', { annotations: { 'karpenter.sh/do-not-evict': 'true', ...DO_NOT_DISRUPT } })],
      'spares',
    ],
    ['0.37.8', '--to 1.0.14', [workload('job', { annotations: { 'karpenter.sh/do-not-evict': 'false' } })], 'spares'],
  ],
  'do-not-consolidate-dropped': [
    ['0.37.8', '--to 1.0.14', [node('a', { annotations: { 'karpenter.sh/do-not-consolidate': 'true' } })], 'blocks'],
    [
      '0.37.8',
      '--to 1.0.14',
      [betaPool({ metadata: { annotations: { 'karpenter.sh/do-not-consolidate': 'true' } } })],
      'blocks',
    ],
    ['0.37.8', '--to 1.0.14', [node('a', { annotations: DO_NOT_DISRUPT })], 'spares'],
  ],
  'expiry-forceful': [
    ['0.37.8', '--to 1.0.14', [claimAged(721)], 'warns'],
    ['0.37.8', '--to 1.0.14', [claimAged(2), betaPool({}, { disruption: { expireAfter: '1h30m' } })], 'warns'],
    ['0.37.8', '--to 1.0.14', [claimAged(719)], 'spares'],
    ['0.37.8', '--to 1.0.14', [claimAged(9000), betaPool({}, { disruption: { expireAfter: 'Never' } })], 'spares'],
  ],
  'ubuntu-family-dropped': [
    ['0.37.8', '--to 1.0.14', [classWith({ amiFamily: 'Ubuntu', amiSelectorTerms: [] })], 'blocks'],
    [
      '0.37.8',
      '--to 1.0.14',
      [classWith({}, { annotations: { 'compatibility.karpenter.k8s.aws/v1beta1-ubuntu': 'amiFamily,incompatible' } })],
      'blocks',
    ],
    ['0.37.8', '--to 1.0.14', [classWith({ amiFamily: 'Ubuntu' })], 'spares'],
  ],
  'custom-ami-untainted': [
    ['0.37.8', '--to 1.0.8', [classWith({ amiFamily: 'Custom', userData: '#!/bin/sh' })], 'blocks'],
    ['1.0.14', '--to 1.1.3', [classWith({ amiFamily: 'Custom' })], 'blocks'],
    ['0.37.8', '--to 1.0.14', [classWith({ amiFamily: 'Custom' })], 'warns'],
    [
      '0.37.8',
      '--to 1.0.8',
      [classWith({ amiFamily: 'Custom', userData: '--register-with-taints karpenter.sh/unregistered:NoExecute' })],
      'spares',
    ],
  ],
  'imds-hop-limit': [
    ['0.37.8', '--to 1.0.14', [classWith({ metadataOptions: undefined })], 'warns'],
    ['0.37.8', '--to 1.0.14', [], 'spares'],
  ],
  'disruption-taint-renamed': [
    ['0.37.8', '--to 1.0.14', [tolerating('karpenter.sh/disruption')], 'warns'],
    ['0.37.8', '--to 1.0.14', [tolerating('karpenter.sh/disruption', 'karpenter.sh/disrupted')], 'spares'],
  ],
  'replicas-need-zones': [
    ['0.37.8', '--to 1.0.14', [...twoReplicas, inZone('a')], 'warns'],
    ['0.37.8', '--to 1.0.14', [...twoReplicas, inZone('a'), inZone('b')], 'spares'],
    ['0.37.8', '--to 1.0.14', [inZone('a')], 'spares'],
  ],
  'variables-dropped': [
    [
      '0.37.8',
      '--to 1.0.14',
      withVariables('0.37.8', { ASSUME_ROLE_ARN: 'arn:aws:iam::111122223333:role/nodes' }),
      'blocks',
    ],
    ['0.37.8', '--to 1.0.14', withVariables('0.37.8', { LEADER_ELECT: 'false' }), 'warns'],
    ['0.37.8', '--to 1.0.14', [], 'spares'],
  ],
  'conversion-fields-left': [
    ['1.0.14', '--to 1.1.0', marked(dumpedCrds('1.0.2', conversionTo()), appliedAt('v1')), 'warns'],
    ['1.0.14', '--to 1.1.0', [], 'spares'],
  ],
  'bottlerocket-raid0': [
    ['1.0.14', '--to 1.1.10', [alias('bottlerocket@v1.21.1', { instanceStorePolicy: 'RAID0' })], 'blocks'],
    ['1.0.14', '--to 1.1.10', [classWith({ amiFamily: 'Bottlerocket', instanceStorePolicy: 'RAID0' })], 'warns'],
    ['1.0.14', '--to 1.1.10', [alias('bottlerocket@latest', { instanceStorePolicy: 'RAID0' })], 'spares'],
    ['1.0.14', '--to 1.1.10', [alias('bottlerocket@v1.21.1')], 'spares'],
  ],
  'neuron-names-corrected': [
    ['1.0.14', '--to 1.1.10', [selecting(ACCELERATOR, 'inferentia')], 'warns'],
    ['1.0.14', '--to 1.1.10', [allowing(ACCELERATOR, ['inferentia', 'inferentia2'])], 'spares'],
  ],
  'reserved-capacity-type': [
    ['1.5.0', '--to 1.6.8', [RESERVING, selecting('karpenter.sh/capacity-type', 'on-demand')], 'warns'],
    ['1.5.0', '--to 1.6.8', [selecting('karpenter.sh/capacity-type', 'on-demand')], 'spares'],
  ],
  'resource-claims-ignored': [
    ['1.6.8', '--to 1.7.6', [workload('train', { spec: { resourceClaims: [{ name: 'gpu' }] } })], 'warns'],
    ['1.6.8', '--to 1.7.6', [], 'spares'],
  ],
  'ca-bundle-drift': [
    ['1.11.0', '--to 1.12.0', [], 'warns'],
    ['1.12.0', '--to 1.14.1', [], 'spares'],
  ],
  'ami-drift': [
    ['1.14.1', '--kubernetes 1.28', [alias('al2023@v20240807')], 'warns'],
    ['1.14.1', '--kubernetes 1.28', [], 'spares'],
  ],
  'al2-unsupported': [
    ['1.14.1', '--kubernetes 1.33', [alias('al2@latest')], 'blocks'],
    ['1.14.1', '--kubernetes 1.32', [alias('al2@latest')], 'spares'],
    ['1.14.1', '--kubernetes 1.33', [alias('al2023@latest')], 'spares'],
  ],
};

describe.for(Object.entries(CASES))('%s', ([rule, cases]) => {
  test.for(cases)('%s %s, case %#', async ([version, flags, objects, expected]) => {
    const result = await preflightJson(
      ...dumpFlags([...soundCluster(version), ...objects], 'v1.27.1'),
      ...flags.split(' '),
    );
    const [blocker, warning] = [result.blockers, result.warnings].map((all) => all.find((one) => one.rule === rule));
    expect(blocker ? 'blocks' : warning ? 'warns' : 'spares').toBe(expected);
    expect(result.unchecked.map((gap) => gap.rule)).not.toContain(rule);

    const { remedy = [] } = blocker ?? warning ?? {};
    expect(JSON.stringify(blocker ?? warning ?? {})).not.toContain('undefined');
    expect(remedy.filter(({ risk, onlyIf }) => risk === 'destructive' && !onlyIf)).toEqual([]);
  });
});

test('every check has a case that it raises, and one that it spares', () => {
  const covered = Object.keys(CASES).filter((id) => new Set(CASES[id].map((one) => one[3] === 'spares')).size === 2);
  expect(covered).toEqual(CHANGES.map(({ id }) => id));
});

test('the manual lists every check', () => {
  const manual = readFileSync('docs/reference/preflight-checks.md', 'utf8');
  expect(CHECK_IDS.filter((id) => !manual.includes(`\`${id}\``))).toEqual([]);
});
