import { minutes } from '../../../base/time.ts';
import { defineErrorRule } from '../../engine/error-rule.ts';
import { launchedSince } from '../../engine/state-checks.ts';
import { safe } from '../../remedies/commands.ts';
import { restart } from '../../remedies/controller.ts';
import { aws } from '../../remedies/objects.ts';

/**
 * When a cached template is gone, Karpenter drops it from the cache and tries again within the same launch. An error
 * is logged only if that fails too, and then at each retry of the NodeClaim.
 */
export const launchTemplateMissing = defineErrorRule({
  id: 'launch-template-missing',
  summary: 'Launches keep failing because a launch template that Karpenter has cached is gone.',
  confirm:
    'The error comes from launching, not deleting, and keeps coming. CloudTrail shows who called DeleteLaunchTemplate.',
  example:
    'creating fleet InvalidLaunchTemplateName.NotFoundException: The specified launch template, with template name karpenter.k8s.aws/1234, does not exist.',
  severity: 'warning',
  // Karpenter recreates the template on its next try.
  grace: minutes(10),
  subject: 'launch templates',
  signatures: [
    {
      phrase: 'InvalidLaunchTemplate',
      pattern: /^(?![\s\S]{0,400}[Dd]elet)[\s\S]{0,800}?InvalidLaunchTemplate(?:Name|Id)\.NotFound/,
    },
    { phrase: 'LaunchTemplateNotFound' },
  ],
  shownBy: ['nodeClaims'],
  onDemand: () => true,
  refutedBy: launchedSince,

  describe: (_, context) => ({
    title: "Karpenter's launch templates are disappearing",
    cause: 'Something else deletes them, such as a clean-up job or a second Karpenter with the same cluster name.',
    impact: 'Launches fail until the template is recreated.',
    remedy: [
      safe(
        'See who deletes them, and stop that.',
        aws(
          context,
        )`cloudtrail lookup-events --lookup-attributes AttributeKey=EventName,AttributeValue=DeleteLaunchTemplate --max-items 20 --query ${'Events[].[EventTime,Username]'}`,
      ),
      { ...restart(context, ', which empties its cache'), onlyIf: 'the error is InvalidLaunchTemplateId.NotFound' },
    ],
  }),
});
