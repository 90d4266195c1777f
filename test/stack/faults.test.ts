import { describe } from 'vitest';
import { testFaultsOn } from '../servers/cluster-suite.ts';
import { programs } from '../servers/kubernetes.ts';
import { smallCrds } from '../support/crds.ts';

// deployment.test.ts causes the same faults on 1.29.
describe.skipIf(!programs)('karpwatch audit on a kubeconfig', () => testFaultsOn('1.34.3', smallCrds));
