import { describe } from 'vitest';
import { smallCrds } from '../support/crds.ts';
import { testFaultsOn } from '../support/servers/cluster-suite.ts';
import { programs } from '../support/servers/kubernetes.ts';

// deployment.test.ts causes the same faults on 1.29.
describe.skipIf(!programs)('karpwatch audit on a kubeconfig', () => testFaultsOn('1.34.3', smallCrds));
