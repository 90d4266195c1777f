import { clusterWith, joined } from '../../../support/cluster.ts';
import { classErrors, launchErrors, refusedFleet } from '../../../support/log-lines.ts';
import { testRule } from '../../../support/rule-tester.ts';

const noProfile = launchErrors(
  refusedFleet(
    'InvalidParameterValue: Value (prod_17) for parameter iamInstanceProfile.name is invalid. Invalid IAM Instance Profile name',
  ),
);

testRule('instance-profile-invalid', {
  finds: {
    'the profile': { log: noProfile, confidence: 'suspected', runs: ['--instance-profile-name prod_17'] },
    'the quota': {
      log: classErrors('LimitExceeded: Cannot exceed quota for InstanceProfilesPerAccount: 1000'),
      confidence: 'suspected',
      says: ['quota'],
    },
  },
  spares: { 'a new profile that EC2 has since learnt of': { objects: clusterWith(joined(0)), log: noProfile } },
});
