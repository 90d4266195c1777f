import { claim, clusterWith, condition, crashing } from '../../../support/cluster.ts';
import { linesAt, repeated } from '../../../support/log-lines.ts';
import { ago, controller } from '../../../support/objects.ts';
import { testRule } from '../../../support/rule-tester.ts';

const restarted = () => clusterWith(...controller('1.14.1', { startedAt: ago(5) }));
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
    'the fault behind a NodeClaim that blames a policy': {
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
    'only a pending finding for one failed refresh': {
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
