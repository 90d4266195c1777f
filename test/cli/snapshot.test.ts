import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { claim, clusterWith, condition, crashing, pendingPod } from '../support/cluster.ts';
import { auditJson, fileFlags, fileWith, folderWith, karpwatch } from '../support/command-line.ts';
import { admissionConfigs, controller } from '../support/objects.ts';
import { violations } from '../support/published-schemas.ts';

const objects = clusterWith(
  ...controller('1.14.1', { env: { API_TOKEN: 'hunter2' } }),
  crashing(),
  ...admissionConfigs('0.37.3'),
  { ...pendingPod(), spec: { containers: [{ name: 'web', env: [{ name: 'CLUSTER_NAME', value: 'hunter2' }] }] } },
  claim('general-x2m8q', [
    condition(
      'Launched',
      'Unknown',
      'LaunchFailed',
      'UnauthorizedOperation. Encoded authorization failure message: hunter2',
    ),
  ]),
  { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'key' }, stringData: { key: 'hunter2' } },
);

test('a snapshot contains no secret, and audits as its source does', async () => {
  const source = fileFlags({ objects, kubernetes: 'v1.34.1' });
  const output = join(folderWith(), 'prod.json');
  expect(await karpwatch('snapshot', ...source, '--output', output)).toMatchObject({
    stdout: expect.stringContaining('Saved'),
    exitCode: 0,
  });

  const saved = readFileSync(output, 'utf8');
  expect(saved).not.toContain('hunter2');
  expect(violations('snapshot', JSON.parse(saved))).toEqual([]);
  const original = await auditJson(...source);
  expect(original.findings.length).toBeGreaterThan(2);
  expect(await auditJson('--snapshot', output)).toEqual(original);
});

test('a snapshot from a newer karpwatch is refused', async () => {
  const { stdout } = await karpwatch('snapshot', ...fileFlags({ objects }));
  await expect(
    auditJson('--snapshot', fileWith(stdout.replace('"schemaVersion": 1', '"schemaVersion": 2'))),
  ).rejects.toThrow('upgrade it');
});
