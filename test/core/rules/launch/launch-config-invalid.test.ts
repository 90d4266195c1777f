import { clusterWith, notLaunched } from '../../../support/cluster.ts';
import { classErrors, repeated } from '../../../support/log-lines.ts';
import { testRule } from '../../../support/rule-tester.ts';

testRule('launch-config-invalid', {
  finds: {
    'the field, under the word authorization': {
      log: classErrors(
        'validating ec2:RunInstances authorization, api error InvalidBlockDeviceMapping: Volume of size 2GB is smaller than snapshot',
      ),
      confidence: 'suspected',
      says: ['correct blockDeviceMappings', 'Volume of size 2GB'],
    },
    'two VPCs, with no log': {
      objects: clusterWith(notLaunched('SecurityGroupSubnetVPCMismatch')),
      says: ['the same VPC'],
    },
  },
  spares: {
    'an invalid parameter of another call': {
      objects: clusterWith(),
      log: repeated('describing capacity reservations, InvalidParameterValue: bad filter'),
    },
  },
});
