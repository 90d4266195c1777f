import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { iso, minutes } from '../../shared/base/time.ts';
import { openContext } from '../../shared/io/kubernetes/kubeconfig.ts';
import { fargateGroups } from '../../shared/io/logs/cloudwatch/fargate.ts';
import { auditJson, folderWith } from '../support/command-line.ts';
import { ERRORS, errorLine } from '../support/log-lines.ts';
import { admissionConfigs, controller } from '../support/objects.ts';
import { startKubelet } from '../support/servers/kubelet.ts';
import { programs, startKubernetes } from '../support/servers/kubernetes.ts';

describe.skipIf(!programs)('the optional Roles, on a real API server', () => {
  let kubernetes;
  let kubelet;
  const apply = (flags) => kubernetes.shell(`kubectl apply ${flags}`, process.cwd());
  const may = (action) => kubernetes.shell(`kubectl auth can-i ${action} --as x --as-group karpwatch || true`);

  beforeAll(async () => {
    kubernetes = await startKubernetes('1.34.3');
    kubelet = await startKubelet(kubernetes, 'node-1');
    await apply('-f infra/rbac.yaml');
    const [deployment, pod, service] = controller('1.0.2', { startedAt: iso(Date.now() - minutes(60)) });
    pod.status.containerStatuses[0].restartCount = 1;
    await kubernetes.applyAll([
      ...['karpenter', 'aws-observability'].map((name) => ({
        apiVersion: 'v1',
        kind: 'Namespace',
        metadata: { name },
      })),
      deployment,
      { ...pod, spec: { ...pod.spec, nodeName: 'node-1' } },
      service,
      ...admissionConfigs('0.37.3', { caBundle: kubernetes.caBundle }),
    ]);
  });

  afterAll(() => Promise.all([kubernetes?.stop(), kubelet?.stop()]));

  test("a kubeconfig audit reads the pods' logs once the Role allows it, and counts each line once", async () => {
    const store = folderWith();
    const audit = () => auditJson('--kubeconfig', kubernetes.kubeconfigFor('reader'), '--store', store);
    const countIn = ({ findings }) =>
      findings.find(({ rule }) => rule === 'webhook-stale-admission').evidence.find(({ source }) => source === 'log')
        ?.count;
    const error = (time) => ({ time, text: errorLine(ERRORS.rejected(), iso(time), '1.0.2') });
    kubelet.previous = [error(Date.now() - minutes(3))];
    kubelet.current = [error(Date.now() - minutes(2))];

    const refused = await audit();
    expect(refused.unread).toMatchObject([
      { source: 'log', reason: 'denied', detail: expect.stringContaining('-n karpenter -f infra/rbac-logs.yaml') },
    ]);
    expect(refused.findings.map(({ rule }) => rule)).not.toContain('logs-unreadable');

    await apply('-n karpenter -f infra/rbac-logs.yaml');
    await expect.poll(() => may('get pods --subresource log -n karpenter')).toBe('yes\n');
    expect(await may('get pods --subresource log -n default')).toBe('no\n');
    const first = await audit();
    expect([first.unread, first.log.source, countIn(first)]).toEqual([[], 'pods in karpenter', 2]);

    kubelet.current.push(error(Date.now()));
    expect(countIn(await audit())).toBe(3);
  });

  test("Fargate's ConfigMap names its group once the Role allows it, and no other ConfigMap can be read", async () => {
    await kubernetes.apply({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'aws-logging', namespace: 'aws-observability' },
      data: {
        'output.conf': '[OUTPUT]\n    Name cloudwatch_logs\n    # log_group_name old\n    log_group_name my-logs\n',
      },
    });
    const groups = () => fargateGroups(openContext(undefined, kubernetes.kubeconfigFor('reader')).kubeConfig);
    expect(await groups()).toEqual([]);
    await apply('-f infra/rbac-fargate.yaml');
    await expect.poll(groups).toEqual(['my-logs']);
    expect(await may('get configmaps/other -n aws-observability')).toBe('no\n');
  });
});
