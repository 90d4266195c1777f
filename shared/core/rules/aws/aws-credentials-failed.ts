import { minutes } from '../../../base/time.ts';
import { installOf } from '../../context/audit-context.ts';
import { defineErrorRule } from '../../engine/error-rule.ts';
import { anyLaunchSince, anyOf, controllerDown, controllerRecovered } from '../../engine/state-checks.ts';
import { isFatal } from '../../matching/record-fields.ts';
import { kubectl, safe } from '../../remedies/commands.ts';
import { checkReady, restart } from '../../remedies/controller.ts';
import { aws } from '../../remedies/objects.ts';

/**
 * At start, one failed EC2 call is logged as an error and the process exits, so the line returns with each restart. In
 * a running controller every reconcile that calls AWS logs the error, about once a minute for an EC2NodeClass. It
 * stops with the first refresh that works.
 */
export const awsCredentialsFailed = defineErrorRule({
  id: 'aws-credentials-failed',
  summary: 'The controller cannot get AWS credentials.',
  confirm:
    "The service account has no eks.amazonaws.com/role-arn annotation or Pod Identity association, or the role's trust policy names another namespace, account or OIDC provider.",
  example:
    'ec2 api connectivity check failed: WebIdentityErr: failed to retrieve credentials, AccessDenied: Not authorized to perform sts:AssumeRoleWithWebIdentity',
  severity: 'critical',
  // A running controller retries a refresh that fails once.
  grace: minutes(3),
  subject: 'controller credentials',
  fields: ['mechanism', 'fatal'],
  alarmOn: ['WebIdentityErr', 'InvalidIdentityToken'],
  signatures: [
    ...['AssumeRoleWithWebIdentity', 'InvalidIdentityToken', 'WebIdentityErr'].map((phrase) => ({
      phrase,
      means: { mechanism: 'IRSA' },
    })),
    ...[
      'NoCredentialProviders',
      'failed to refresh cached credentials',
      'InvalidClientTokenId',
      'not able to validate the provided access credentials',
    ].map((phrase) => ({ phrase })),
  ].map((signature) => ({ ...signature, when: ({ text }) => !text.includes('context canceled') })),
  fieldsOf: (record) => ({ fatal: isFatal(record) ? 'true' : undefined }),
  severityFor: ({ fields }) => (fields.fatal ? { grace: 0 } : {}),
  decisiveFields: ['fatal'],
  refutedBy: anyOf(controllerRecovered, anyLaunchSince),
  confirmedBy: controllerDown,

  describe({ mechanism }, context) {
    const install = installOf(context);
    const account = install
      ? `system:serviceaccount:${install.namespace}:${install.serviceAccount}`
      : "Karpenter's namespace and service account";
    const cluster = context.cluster.account ? context.cluster.name : install?.clusterName;
    return {
      title: 'Karpenter cannot get AWS credentials',
      cause: mechanism
        ? "STS rejects the pod's token: the role does not exist, it does not trust this service account, or the cluster's OIDC provider is not registered in IAM."
        : 'The pod gets no usable credentials: its service account has no role, or the Pod Identity agent is not running on its node.',
      impact: 'The controller cannot call AWS, and usually exits, so nodes neither launch nor terminate.',
      remedy: [
        ...(install
          ? [
              safe(
                'See which role the service account names.',
                kubectl(context)`get serviceaccount ${install.serviceAccount} -n ${install.namespace} -o yaml`,
              ),
            ]
          : []),
        mechanism
          ? safe(
              `Make that role's trust policy allow sts:AssumeRoleWithWebIdentity from the cluster's OIDC provider, with sub ${account}.`,
            )
          : safe(
              `Give ${account} a role, by the eks.amazonaws.com/role-arn annotation or a Pod Identity association. Pod Identity needs the eks-pod-identity-agent add-on, and does not work on Fargate.`,
              cluster && aws(context)`eks list-pod-identity-associations --cluster-name ${cluster}`,
            ),
        restart(context, ': credentials are injected only when a pod is created'),
      ],
      avoid: ["Do not give the node's own role Karpenter's policy: every pod on it could then launch instances."],
      verify: checkReady(context),
    };
  },
});
