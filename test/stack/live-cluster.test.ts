import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { openContext } from '../../shared/cluster/kubeconfig.ts';
import { readLiveCluster } from '../../shared/cluster/live.ts';
import { lockout } from '../../shared/snapshot/state.ts';
import { programs, startKubernetes } from '../servers/kubernetes.ts';
import { smallCrds } from '../support/crds.ts';
import { controller, nodeClaim } from '../support/objects.ts';

describe.skipIf(!programs)('reading a real API server', () => {
  let kubernetes;
  const readAs = (token) => readLiveCluster(openContext(undefined, kubernetes.kubeconfigFor(token)).kubeConfig);

  beforeAll(async () => {
    kubernetes = await startKubernetes('1.34.3');
    await kubernetes.shell('kubectl apply -f infra/rbac.yaml', process.cwd());
    await kubernetes.applyAll([
      ...controller('1.14.1', { name: 'nodes', namespace: 'kube-system', env: { API_TOKEN: 'hunter2' } }),
      ...smallCrds('1.14.1'),
    ]);
  });

  afterAll(() => kubernetes?.stop());

  test('gets every page of a custom resource, and no variable outside the allow-list', async () => {
    for (let batch = 0; batch < 51; batch++) {
      await Promise.all(
        Array.from({ length: 10 }, (_, index) =>
          kubernetes.request('POST', '/apis/karpenter.sh/v1/nodeclaims', nodeClaim(`c-${batch}-${index}`)),
        ),
      );
    }
    const state = await readAs('reader');
    expect(state).toMatchObject({
      kubernetesVersion: '1.34.3',
      nodeClaims: { value: { length: 510 } },
      pods: { value: { length: 1 } },
    });
    expect(JSON.stringify(state)).not.toContain('hunter2');
  });

  test.for([
    'get secrets',
    'list secrets',
    'patch nodeclaims.karpenter.sh',
    'create pods',
    'delete validatingwebhookconfigurations',
  ])('the shipped RBAC does not allow: %s', async (action) => {
    expect(await kubernetes.shell(`kubectl auth can-i ${action} -A --as x --as-group karpwatch || true`)).toBe('no\n');
  });

  test.for([
    ['stranger', 'denied'],
    ['unknown', 'unauthorized'],
  ])('the user %s finds the cluster %s, and never empty', async ([token, reason]) => {
    expect(lockout(await readAs(token))).toMatchObject({ reason });
  });
});
