import { claim, clusterWith, condition } from '../../../support/cluster.ts';
import { denial, fleetError, launchErrors, refusedFleet } from '../../../support/log-lines.ts';
import { testRule } from '../../../support/rule-tester.ts';

testRule('spot-slr-missing', {
  finds: {
    'the fault inside a capacity error': {
      log: launchErrors(fleetError('AuthFailure.ServiceLinkedRoleCreationNotPermitted: no permission')),
      confidence: 'suspected',
      runs: ['create-service-linked-role'],
    },
    "the fault in a NodeClaim's condition": {
      objects: clusterWith(claim('general-a', [condition('Launched', 'Unknown', 'SpotSLRCreationFailed')])),
    },
  },
  spares: {
    'another authorization failure': {
      objects: clusterWith(),
      log: launchErrors(refusedFleet(denial('ec2:RunInstances'))),
    },
  },
});
