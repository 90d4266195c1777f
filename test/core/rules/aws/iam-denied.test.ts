import { clusterWith, condition, joined, nodeClass, pool } from '../../../support/cluster.ts';
import { classErrors, denial, launchErrors, refusedFleet } from '../../../support/log-lines.ts';
import { testRule } from '../../../support/rule-tester.ts';

testRule('iam-denied', {
  finds: {
    'the action, the role and the statement to add': {
      log: launchErrors(refusedFleet(denial('ec2:CreateTags'))),
      confidence: 'suspected',
      severity: 'critical',
      says: ['the role karpenter-prod', 'AllowScopedResourceCreationTagging'],
    },
    'a clean-up call as a warning, with the release that began it': {
      objects: clusterWith(),
      log: launchErrors(denial('iam:ListInstanceProfiles'), {}),
      confidence: 'suspected',
      severity: 'warning',
      says: ['since 1.7'],
    },
    'no command that would pass any role': {
      log: launchErrors(denial('iam:PassRole', '')),
      confidence: 'suspected',
      neverRuns: ['put-role-policy'],
    },
    'a service control policy, which no Allow overrides': {
      log: launchErrors(denial('ec2:RunInstances', undefined, 'with an explicit deny in a service control policy')),
      confidence: 'suspected',
      says: ['service control policy'],
      neverRuns: ['put-role-policy'],
    },
    'a failed dry run, with no log': {
      objects: clusterWith(
        nodeClass('default', {
          failing: [
            condition(
              'ValidationSucceeded',
              'False',
              'CreateFleetAuthCheckFailed',
              "Controller isn't authorized to call ec2:CreateFleet",
            ),
          ],
        }),
      ),
      says: ['ec2:CreateFleet'],
    },
    'a denied SSM call, and not the AMI error around it': {
      log: classErrors(`failed to discover any AMIs for alias "al2023@latest", ${denial('ssm:GetParameter')}`),
      confidence: 'suspected',
    },
    'a line with an encoded message, which it hides': {
      log: launchErrors(
        'UnauthorizedOperation: You are not authorized to perform this operation. Encoded authorization failure message: s3cr3t-Blob',
      ),
      confidence: 'suspected',
      neverSays: ['s3cr3t'],
    },
  },
  spares: {
    'a NodePool that has launched since': {
      objects: clusterWith(joined(0)),
      log: launchErrors(refusedFleet(denial('ec2:RunInstances'))),
    },
    'an old launch failure in a NodePool condition': {
      objects: clusterWith({
        ...pool(),
        status: {
          conditions: [
            condition(
              'NodeRegistrationHealthy',
              'False',
              'Unauthorized',
              'User is not authorized to perform this operation',
              5,
            ),
          ],
        },
      }),
    },
    'a denied price lookup': {
      objects: clusterWith(),
      log: launchErrors(`updating pricing, ${denial('pricing:GetProducts')}`, {}),
    },
  },
});
