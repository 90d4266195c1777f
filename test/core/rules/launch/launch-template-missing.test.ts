import { clusterWith } from '../../../support/cluster.ts';
import { launchErrors, repeated } from '../../../support/log-lines.ts';
import { testRule } from '../../../support/rule-tester.ts';

const NO_TEMPLATE = 'InvalidLaunchTemplateName.NotFoundException: The specified launch template does not exist.';

testRule('launch-template-missing', {
  finds: {
    'launches that keep failing': { log: launchErrors(`creating fleet, ${NO_TEMPLATE}`), confidence: 'suspected' },
  },
  spares: {
    'the same code on a delete': {
      objects: clusterWith(),
      log: repeated(`failed to delete launch template, ${NO_TEMPLATE}`),
    },
  },
});
