import { clusterWith, joined, notLaunched } from '../../../support/cluster.ts';
import { fleetError, launchErrors } from '../../../support/log-lines.ts';
import { testRule } from '../../../support/rule-tester.ts';

const full = launchErrors(
  fleetError(
    "InsufficientFreeAddressesInSubnet: There are not enough free addresses in subnet 'subnet-0123456789abcdef0'",
  ),
);

testRule('subnet-ips-exhausted', {
  finds: {
    'the subnet, as one finding with the vaguer condition': {
      objects: clusterWith(notLaunched('InsufficientFreeAddressesInSubnet')),
      log: full,
      says: ['karpenter.sh/discovery=prod'],
      runs: ['--subnet-ids subnet-0123456789abcdef0'],
    },
  },
  spares: { 'a NodePool that moved to another subnet': { objects: clusterWith(joined(0)), log: full } },
});
