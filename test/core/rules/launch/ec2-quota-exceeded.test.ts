import { clusterWith, notLaunched, pendingPod } from '../../../support/cluster.ts';
import { fleetError, launchErrors } from '../../../support/log-lines.ts';
import { testRule } from '../../../support/rule-tester.ts';

const soldOut = launchErrors(
  fleetError(
    'InsufficientInstanceCapacity: We currently do not have sufficient p5.48xlarge capacity in the Availability Zone you requested (us-west-2b).',
  ),
);

testRule('ec2-quota-exceeded', {
  finds: {
    'the limit, under the capacity wording': {
      objects: clusterWith(pendingPod()),
      log: launchErrors(fleetError('VcpuLimitExceeded: more than your current vCPU limit of 32 allows')),
      says: ['32 on-demand vCPUs'],
    },
    'the spot quota, with no log': { objects: clusterWith(notLaunched('SpotQuotaExceeded')), says: ['spot vCPUs'] },
  },
  spares: { 'plain lack of capacity': { objects: clusterWith(pendingPod()), log: soldOut } },
});
