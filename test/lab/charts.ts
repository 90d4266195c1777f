/** Installs and upgrades Karpenter from its charts, with Helm or as a tool that only applies what Helm renders. */
import { quote } from 'shlex';
import { within } from '../../shared/core/karpenter/releases.ts';
import { INSTANCE_PROFILE, QUEUE } from './aws/account.ts';
import { CLUSTER, CONTROLLER_ROLE } from './aws/catalog.ts';
import { publishedChart } from './releases.ts';
import { SYSTEM_TAINT } from './system-node.ts';

function valuesFor(release, server) {
  const settings = within(release, '<0.32.0')
    ? { aws: { clusterName: CLUSTER, clusterEndpoint: server, defaultInstanceProfile: INSTANCE_PROFILE } }
    : { clusterName: CLUSTER, interruptionQueue: QUEUE };
  return {
    replicas: 1,
    settings,
    tolerations: [{ key: SYSTEM_TAINT.key, operator: 'Exists' }],
    serviceAccount: { annotations: { 'eks.amazonaws.com/role-arn': CONTROLLER_ROLE } },
  };
}

export function chartsFor(kubernetes, folder, firstRelease) {
  const namespace = within(firstRelease, '<0.32.0') ? 'karpenter' : 'kube-system';

  function run(name, release, values, { prune = true }) {
    const chart = `${name} ${publishedChart(name, release, folder)} --namespace ${namespace} --values - --no-hooks`;
    const input = `echo ${quote(JSON.stringify(values))}`;
    return kubernetes.shell(
      prune
        ? `${input} | helm upgrade --install --create-namespace ${chart}`
        : `${input} | helm template ${chart} --api-versions policy/v1 | kubectl apply --filename -`,
    );
  }

  return {
    namespace,
    /** `webhook` goes to both charts, and `values` to the controller's. */
    async install(release, { webhook, values, ...how } = {}) {
      const shared = webhook === undefined ? {} : { webhook: { enabled: webhook } };
      if (within(release, '>=0.32.0')) await run('karpenter-crd', release, shared, how);
      await run('karpenter', release, { ...valuesFor(release, kubernetes.server), ...shared, ...values }, how);
    },
  };
}
