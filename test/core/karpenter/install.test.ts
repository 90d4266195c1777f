import { expect, test } from 'vitest';
import { minutes } from '../../../shared/base/time.ts';
import { findKarpenter } from '../../../shared/core/karpenter/install.ts';
import releases from '../../../shared/core/karpenter/releases.json' with { type: 'json' };
import { liveState } from '../../support/audits.ts';
import { commitOf } from '../../support/log-lines.ts';
import { controller, NOW } from '../../support/objects.ts';

const digestOf = (version) =>
  `sha256:${releases.find((release) => release.version === version).digests[0].padEnd(64, '0')}`;
const find = async (objects, logged) => findKarpenter(await liveState(objects), logged);
const logged = (version, minutesAgo) => ({ commit: `${commitOf(version)}-dirty`, time: NOW - minutes(minutesAgo) });

test.for([
  [
    'a tag behind a registry with a port',
    'registry.example:5000/mirror/autoscaler:v0.32.1',
    undefined,
    '0.32.1',
    'image-tag',
  ],
  ["a rebuild's tag", 'registry.example/autoscaler:1.0.6-fips', undefined, '1.0.6', 'image-tag'],
  ['a release newer than the table', 'registry.example/autoscaler:1.99.0', undefined, '1.99.0', 'image-tag'],
  [
    'a pinned digest over the tag',
    `registry.example/autoscaler:1.0.6@${digestOf('1.0.0')}`,
    undefined,
    '1.0.0',
    'image-digest',
  ],
  ['the logged commit over the tag', 'registry.example/autoscaler:1.0.6', logged('0.37.0', 5), '0.37.0', 'log-commit'],
  [
    'the tag over a commit from before the pod started',
    'registry.example/autoscaler:1.0.6',
    logged('0.37.0', 90),
    '1.0.6',
    'image-tag',
  ],
  [
    'the label as a last resort',
    'registry.example/autoscaler:latest',
    { commit: 'fffffff', time: NOW },
    '1.0.2',
    'version-label',
  ],
])('the version comes from %s', async ([, image, commit, version, versionSource]) => {
  expect(await find(controller('1.0.2', { image }), commit)).toMatchObject({ release: { version }, versionSource });
});

test('the running pod, not a template that has yet to roll out, gives the version', async () => {
  const [deployment] = controller('1.0.2');
  const [, oldPod] = controller('0.37.3');
  expect(await find([deployment, oldPod])).toMatchObject({ release: { version: '0.37.3' } });
});

test('two images side by side are a rollout', async () => {
  const [, oldPod] = controller('0.37.3');
  oldPod.metadata.name = 'karpenter-5c8d7e6f4-older';
  expect((await find([...controller('1.0.2'), oldPod])).install.value.rollingOut).toBe(true);
});

test('Karpenter is found under any name, behind a sidecar, beside an install that is scaled to zero', async () => {
  const [retired] = controller('0.27.0');
  retired.spec.replicas = 0;
  const [renamed] = controller('1.0.2', { name: 'nodes', namespace: 'platform', image: 'registry.example/x:1.0.2' });
  renamed.metadata.labels = {};
  renamed.spec.template.spec.containers.unshift({ name: 'proxy', image: 'registry.example/proxy:9.9.9' });
  expect(await find([retired, renamed])).toMatchObject({
    release: { version: '1.0.2' },
    install: { value: { namespace: 'platform', service: 'nodes' } },
  });
});

test.for([
  ['0.37.2', {}, {}, 'off'],
  ['0.37.3', {}, {}, 'on'],
  ['0.37.3', { DISABLE_WEBHOOK: 'True' }, {}, 'off'],
  ['0.37.3', { DISABLE_WEBHOOK: 'false' }, { args: ['--disable-webhook'] }, 'off'],
  ['0.37.3', { DISABLE_WEBHOOK: undefined }, {}, 'unknown'],
  ['1.1.0', { DISABLE_WEBHOOK: 'false' }, {}, 'off'],
])('on %s with %j and %j, webhooks are %s', async ([version, env, container, webhooks]) => {
  expect((await find(controller(version, { env, container }))).install.value.webhooks).toBe(webhooks);
});
