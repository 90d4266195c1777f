import { minutes } from '../../../base/time.ts';
import { defineErrorRule } from '../../engine/error-rule.ts';
import { trueSince } from '../../model/objects.ts';
import { itemsIfRead } from '../../model/read.ts';
import { safe } from '../../remedies/commands.ts';

/**
 * The error comes only when a spot launch is tried. In 1.0 the NodeClaim is retried, at least every 5 minutes. 1.5 and
 * 1.14 treat it as a lack of capacity and delete the NodeClaim; 1.14 then skips all spot for 3 minutes. Once on-demand
 * nodes have taken the pods, nothing repeats it, though the role is still missing.
 */
export const spotSlrMissing = defineErrorRule({
  id: 'spot-slr-missing',
  summary: 'The account lacks the service-linked role that EC2 Spot needs.',
  confirm: 'aws iam get-role --role-name AWSServiceRoleForEC2Spot finds nothing.',
  example:
    'with fleet error(s), AuthFailure.ServiceLinkedRoleCreationNotPermitted: The provided credentials do not have permission to create the service-linked role for EC2 Spot Instances.',
  severity: 'warning',
  grace: 0,
  // It shows only when a spot launch is tried.
  quiet: minutes(75),
  subject: 'spot role',
  signatures: [{ phrase: 'ServiceLinkedRoleCreationNotPermitted' }, { phrase: 'SpotSLRCreationFailed' }],
  shownBy: ['events'],
  onDemand: () => true,
  refutedBy: ({ last = Number.POSITIVE_INFINITY }, { state }) =>
    itemsIfRead(state.nodeClaims).some(
      (claim) =>
        claim.metadata.labels['karpenter.sh/capacity-type'] === 'spot' && (trueSince(claim, 'Launched') ?? 0) > last,
    )
      ? 'a spot instance has launched since'
      : undefined,

  describe: () => ({
    title: 'The account has no service-linked role for EC2 Spot',
    cause:
      "EC2 creates AWSServiceRoleForEC2Spot on the first spot request, but Karpenter's role is not allowed to create it.",
    impact:
      'No spot instance launches. Where a NodePool allows on-demand, newer releases fall back to it, at a higher price.',
    remedy: [
      safe(
        "Create the role, once, with an admin's credentials for the cluster's account.",
        'aws iam create-service-linked-role --aws-service-name spot.amazonaws.com',
      ),
    ],
    verify: safe('Check that it exists.', 'aws iam get-role --role-name AWSServiceRoleForEC2Spot'),
  }),
});
