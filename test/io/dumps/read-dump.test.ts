import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { readDump } from '../../../shared/io/dumps/read-dump.ts';
import { fileWith, folderWith, listOf } from '../../support/command-line.ts';
import { dumpedCrds } from '../../support/crds.ts';
import { ago, controller, NOW, nodePool } from '../../support/objects.ts';

const objects = controller('1.0.2');
const read = (content) => readDump([fileWith(content)], () => {});

test.for([
  ['YAML documents', objects.map((object) => stringify(object)).join('---\n')],
  ['JSON values in a row', objects.map((object) => JSON.stringify(object, null, 2)).join('\n')],
  ['a JSON array', JSON.stringify(objects)],
  ['CRLF and a byte-order mark', `\ufeff${stringify({ items: objects }).replaceAll('\n', '\r\n')}`],
  ["PowerShell's UTF-16", Buffer.from(`\ufeff${listOf(objects)}`, 'utf16le')],
  ['gzip', gzipSync(listOf(objects))],
  ['the same objects twice', listOf([...objects, ...objects])],
])('%s read as a List does', async ([, content]) => {
  expect(await read(content)).toEqual(await read(listOf(objects)));
});

test('the items of a raw list take their kind from it', async () => {
  const { apiVersion, kind: _, ...item } = objects[0];
  expect(
    (await read(JSON.stringify({ apiVersion, kind: 'DeploymentList', items: [item] }))).deployments.value,
  ).toHaveLength(1);
});

const other = (namespace) => ({
  ...objects[0],
  metadata: { name: 'web', namespace },
  spec: { ...objects[0].spec, template: { spec: { containers: [] } } },
});
const lease = (name, namespace, renewTime) => ({
  apiVersion: 'coordination.k8s.io/v1',
  kind: 'Lease',
  metadata: { name, namespace },
  spec: { renewTime },
});
const [SYSTEM, APPS, POOL] = [other('kube-system'), other('apps'), nodePool('a')];
const OWN_LEASE = lease('karpenter-leader-election', 'karpenter', ago(0));
const FOREIGN_CRD = { ...dumpedCrds('1.0.2')[0], metadata: { name: 'widgets.example.com' } };

test('a kind with no objects is unread', async () => {
  const state = await read(listOf(dumpedCrds('1.0.2')));
  expect([state.nodeClaims.ok, state.deployments.ok, state.crds.ok]).toEqual([false, false, true]);
});

test.for([
  ['nothing else', [SYSTEM], false],
  ['NodePools, but nothing of kube-system', [APPS, POOL], false],
  ['NodePools, and Leases that are all from elsewhere', [SYSTEM, POOL, lease('dns', 'kube-system')], false],
  ["Karpenter's Lease in another namespace", [SYSTEM, POOL, OWN_LEASE], false],
  ["Karpenter's running pod", [SYSTEM, APPS, POOL, objects[1]], false],
  ["all namespaces, and Karpenter's Lease", [SYSTEM, APPS, POOL, OWN_LEASE], true],
  ["the namespace of Karpenter's Service", [other('karpenter'), POOL, objects[2]], true],
  ['NodePools, and no sign of any namespace but the usual one', [SYSTEM, POOL], true],
  ["CRDs, of which none is Karpenter's", [SYSTEM, FOREIGN_CRD], true],
])("other Deployments beside %s show that Karpenter's is absent, or do not", async ([, dumped, shows]) => {
  expect((await read(listOf(dumped))).deployments).toMatchObject(shows ? { value: [] } : { ok: false });
});

test('no value outside the allow-list survives reading', async () => {
  const [deployment, pod] = controller('1.0.2', {
    env: { API_TOKEN: 'hunter2', CLUSTER_NAME: 'prod' },
    container: { args: ['--password=hunter2'] },
    marks: { annotations: { 'kubectl.kubernetes.io/last-applied-configuration': 'hunter2' } },
  });
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'x' }, stringData: { key: 'hunter2' } };
  const kept = JSON.stringify(await read(listOf([deployment, pod, secret])));
  expect(kept).toContain('prod');
  expect(kept).not.toMatch(/hunter2|API_TOKEN/);
});

test("a dump's time is the newest past time in its objects", async () => {
  expect(
    (await read(listOf([nodePool('a', { creationTimestamp: ago(0), deletionTimestamp: ago(-30) }), ...objects])))
      .takenAt,
  ).toBe(NOW);
});

test("one node's clock does not set a dump's time, but two nodes' clocks do", async () => {
  const ahead = ago(-120);
  const fromOneNode = [
    lease('node-a', 'kube-node-lease', ahead),
    lease('node-b', 'kube-node-lease', ago(1)),
    lease('ingress-leader', 'apps', ahead),
    {
      ...objects[1],
      spec: { ...objects[1].spec, nodeName: 'node-a' },
      status: { conditions: [{ type: 'Ready', status: 'True', lastTransitionTime: ahead }] },
    },
  ];
  const takenAt = async (...more) => (await read(listOf([OWN_LEASE, ...fromOneNode, ...more]))).takenAt;
  expect([await takenAt(), await takenAt(lease('node-c', 'kube-node-lease', ahead))]).toEqual([NOW, Date.parse(ahead)]);
});

test('a stray file in a folder is skipped with a warning', async () => {
  const warnings = [];
  const state = await readDump(
    [folderWith({ 'a/objects.json': listOf(objects), 'values.yaml': 'replicas: 2' })],
    (line) => warnings.push(line),
  );
  expect(state.pods.ok).toBe(true);
  expect(warnings).toEqual([expect.stringContaining('values.yaml')]);
});
