import { claim, clusterWith, condition, crashing, joined, nodeClass, pool } from '../../support/cluster.ts';
import {
  classErrors,
  crashLog,
  denial,
  fleetError,
  HALF_AN_HOUR,
  launchErrors,
  linesAt,
  refusedFleet,
  repeated,
} from '../../support/log-lines.ts';
import { ago, controller } from '../../support/objects.ts';
import { testRule } from '../../support/rule-tester.ts';

const restarted = () => clusterWith(...controller('1.14.1', { startedAt: ago(5) }));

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
    'a service control policy, which no statement mends': {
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
    'the reason that a NodePool keeps of launches that failed': {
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

const untrusted = (minutes) =>
  linesAt([minutes], 'ec2 api connectivity check failed', {
    error:
      'failed to refresh cached credentials, operation error STS: AssumeRoleWithWebIdentity, api error AccessDenied: Not authorized to perform sts:AssumeRoleWithWebIdentity',
  });

testRule('aws-credentials-failed', {
  finds: {
    'the subject that the role must trust': {
      objects: clusterWith(crashing()),
      log: untrusted(2),
      says: ['system:serviceaccount:karpenter:karpenter'],
    },
    'it behind a NodeClaim that blames a policy': {
      objects: clusterWith(
        claim('general-a', [
          condition('Launched', 'Unknown', 'Unauthorized', 'User is not authorized to perform this operation'),
        ]),
      ),
      log: repeated(
        'failed to refresh cached credentials, AccessDenied: Not authorized to perform sts:AssumeRoleWithWebIdentity',
      ),
      confidence: 'suspected',
    },
    'nothing to fire in one failed refresh': {
      log: repeated('failed to refresh cached credentials, IDPCommunicationError', { from: 1 }),
      confidence: 'suspected',
      status: 'pending',
    },
    'a missing Pod Identity agent': {
      log: repeated(
        'failed to refresh cached credentials, request send failed, Get "http://169.254.170.23/v1/credentials": dial tcp: i/o timeout',
      ),
      confidence: 'suspected',
      says: ['eks-pod-identity-agent'],
    },
  },
  spares: {
    'a controller that has started since': { objects: restarted(), log: untrusted(8) },
    'a refresh cancelled at shutdown': { log: repeated('failed to refresh cached credentials, context canceled') },
    'a network fault inside a WebIdentityErr': {
      log: repeated('WebIdentityErr: send request failed: Post "https://sts.amazonaws.com/": dial tcp: i/o timeout'),
    },
  },
});

const noRegion = crashLog(
  'panic: failed to get region from metadata server: EC2MetadataRequestError: send request failed',
);

testRule('aws-region-undiscoverable', {
  finds: { 'the cause of a crash loop': { objects: clusterWith(crashing()), log: noRegion, says: ['AWS_REGION'] } },
  spares: {
    'an install that now sets it': {
      objects: controller('1.14.1', { env: { AWS_REGION: 'eu-west-1' } }),
      log: noRegion,
    },
  },
});

testRule('aws-endpoint-unreachable', {
  finds: {
    'a DNS failure that stops the controller': {
      objects: clusterWith(crashing()),
      log: linesAt([2], 'ec2 api connectivity check failed', {
        error:
          'request send failed, Post "https://sts.eu-west-1.amazonaws.com/": dial tcp: lookup sts.eu-west-1.amazonaws.com: i/o timeout',
      }),
      runs: ['--set dnsPolicy=Default'],
    },
    'IAM alone as a warning': {
      log: repeated('request send failed, Post "https://iam.amazonaws.com/": dial tcp 192.0.2.9:443: i/o timeout'),
      confidence: 'suspected',
      severity: 'warning',
      says: ['isolatedVPC'],
      neverSays: ['spec.instanceProfile'],
    },
    'nothing to fire in a blip': {
      log: repeated('send request failed: Post "https://ec2.eu-west-1.amazonaws.com/": EOF', { from: 2 }),
      confidence: 'suspected',
      status: 'pending',
    },
  },
  spares: {
    'a request cancelled at shutdown': {
      log: repeated('request send failed, Post "https://sqs.eu-west-1.amazonaws.com/": context canceled'),
    },
  },
});

const noQueue = (from, to) =>
  repeated('GetQueueUrl, api error QueueDoesNotExist: The specified queue does not exist.', { from, to });

testRule('interruption-queue-missing', {
  finds: {
    'an ARN where a name belongs': {
      objects: controller('1.14.1', { env: { INTERRUPTION_QUEUE: 'arn:aws:sqs:eu-west-1:111122223333:prod' } }),
      log: noQueue(30, 1),
      confidence: 'suspected',
      severity: 'warning',
      runs: ['--set settings.interruptionQueue=prod'],
    },
  },
  spares: { 'errors from before the last restart': { objects: restarted(), log: noQueue(30, 8) } },
});

testRule('spot-slr-missing', {
  finds: {
    'it inside a capacity error': {
      log: launchErrors(fleetError('AuthFailure.ServiceLinkedRoleCreationNotPermitted: no permission')),
      confidence: 'suspected',
      runs: ['create-service-linked-role'],
    },
    "it in a NodeClaim's condition": {
      objects: clusterWith(claim('general-a', [condition('Launched', 'Unknown', 'SpotSLRCreationFailed')])),
    },
  },
  spares: {
    'another authorization failure': {
      objects: clusterWith(),
      log: launchErrors(refusedFleet(denial('ec2:RunInstances'))),
    },
  },
});

const THROTTLED =
  'operation error EC2: DescribeImages, exceeded maximum number of attempts, 3, api error RequestLimitExceeded: Request limit exceeded.';

testRule('aws-throttling', {
  finds: {
    'the operation': { log: repeated(THROTTLED), confidence: 'suspected', runs: ['AttributeValue=DescribeImages'] },
    'nothing to fire in five minutes of it': {
      log: repeated(THROTTLED, { from: 5 }),
      confidence: 'suspected',
      status: 'pending',
    },
  },
  spares: {
    "client-go's own throttling": {
      objects: clusterWith(),
      log: repeated('Waited for 1s due to client-side throttling, not priority and fairness'),
    },
  },
});

testRule('pricing-unavailable', {
  finds: {
    'a network error as a note': {
      log: repeated('updating pricing, retreiving on-demand pricing data, request send failed, i/o timeout'),
      confidence: 'suspected',
      severity: 'info',
    },
  },
  spares: {
    'prices that were updated': {
      log: linesAt(HALF_AN_HOUR, 'updated spot pricing with instance types and offerings', { level: 'DEBUG' }),
    },
  },
});
