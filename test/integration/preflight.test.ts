import { describe } from 'vitest';
import { smallCrds } from '../support/crds.ts';
import { programs } from '../support/servers/kubernetes.ts';
import { testUpgradesWith } from '../support/servers/upgrades.ts';

describe.skipIf(!programs)('karpwatch preflight on a kubeconfig', () => testUpgradesWith(smallCrds));
