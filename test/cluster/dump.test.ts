import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { readDump } from '../../shared/cluster/dump.ts';
import { fileWith, folderWith, listOf } from '../support/command-line.ts';
import { dumpedCrds } from '../support/crds.ts';
import { ago, controller, NOW, nodePool } from '../support/objects.ts';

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

test('a kind with no objects is unread, and so are Deployments from some other namespace', async () => {
  const other = {
    ...objects[0],
    metadata: { name: 'web' },
    spec: { ...objects[0].spec, template: { spec: { containers: [] } } },
  };
  const state = await read(listOf([other, ...dumpedCrds('1.0.2')]));
  expect([state.nodeClaims.ok, state.deployments.ok, state.crds.ok]).toEqual([false, false, true]);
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

test('it was taken at the newest time that has passed', async () => {
  expect(
    (await read(listOf([nodePool('a', { creationTimestamp: ago(0), deletionTimestamp: ago(-30) }), ...objects])))
      .takenAt,
  ).toBe(NOW);
});

test('a stray file in a folder is skipped aloud', async () => {
  const warnings = [];
  const state = await readDump(
    [folderWith({ 'a/objects.json': listOf(objects), 'values.yaml': 'replicas: 2' })],
    (line) => warnings.push(line),
  );
  expect(state.pods.ok).toBe(true);
  expect(warnings).toEqual([expect.stringContaining('values.yaml')]);
});
