/** The test bed's API server, with a real controller manager and scheduler beside it. */
import { join } from 'node:path';
import { within } from '../../shared/core/karpenter/releases.ts';
import { startApiServer } from '../support/servers/api-server.ts';
import { startServer } from '../support/servers/processes.ts';

export function kubernetesFor(release) {
  if (within(release, '<0.32.0')) return '1.23.6';
  return within(release, '<1.1.0') ? '1.29.4' : '1.34.3';
}

export async function startControlPlane(programs, version, options) {
  const kubernetes = await startApiServer(programs, version, {
    ...options,
    // Webhook calls then go to the pod's own address, as no kube-proxy runs.
    flags: { 'enable-aggregator-routing': true, 'service-cluster-ip-range': '10.100.0.0/16' },
  });
  const start = (program, ready) =>
    startServer(
      join(programs[version], program),
      [`--kubeconfig=${kubernetes.env.KUBECONFIG}`, '--leader-elect=false', '--secure-port=0'],
      { ready },
    );
  const servers = [
    await start('kube-scheduler', () => {}),
    await start('kube-controller-manager', () =>
      kubernetes.request('GET', '/api/v1/namespaces/default/serviceaccounts/default'),
    ),
    kubernetes,
  ];
  return {
    ...kubernetes,
    list: async (path) => (await kubernetes.request('GET', path)).items,
    stop: () => Promise.all(servers.map(({ stop }) => stop())),
  };
}
