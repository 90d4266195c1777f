import { describe } from 'vitest';
import { programs } from '../servers/kubernetes.ts';
import { testUpgradesWith } from '../servers/upgrades.ts';
import { smallCrds } from '../support/crds.ts';

describe.skipIf(!programs)('karpwatch preflight on a kubeconfig', () => testUpgradesWith(smallCrds));
