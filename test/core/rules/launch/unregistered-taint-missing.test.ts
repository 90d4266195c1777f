import { clusterWith, event, joined } from '../../../support/cluster.ts';
import { launchErrors } from '../../../support/log-lines.ts';
import { testRule } from '../../../support/rule-tester.ts';

const untainted = launchErrors('missing required startup taint, karpenter.sh/unregistered');

testRule('unregistered-taint-missing', {
  finds: {
    'nodes that early 1.x refuses': {
      log: untainted,
      confidence: 'suspected',
      severity: 'critical',
      says: ['--register-with-taints'],
    },
    'the event of later releases, as a warning': {
      objects: clusterWith(event(joined(300), 'UnregisteredTaintMissing', 'Missing karpenter.sh/unregistered taint')),
      confidence: 'suspected',
      severity: 'warning',
    },
  },
  spares: { 'a NodePool whose nodes have since registered': { objects: clusterWith(joined(0)), log: untainted } },
});
