/** Why AWS denies the controller an action, as far as the error says, and the steps that fix it. */

import type { AuditContext } from '../context/audit-context.ts';
import type { FindingText, Step } from '../findings/finding.ts';
import { lineOf, within } from '../karpenter/releases.ts';
import { IAM_ACTIONS } from '../karpenter/upgrades.ts';
import type { FieldValues } from '../matching/classifier.ts';
import { disruptive, safe } from './commands.ts';
import { checkLog, restart, setValues } from './controller.ts';
import { grant } from './grant.ts';
import { aws, checkClasses } from './objects.ts';

type DenialFields = FieldValues<'denied' | 'action' | 'resource' | 'role' | 'deniedBy' | 'once'>;

/** Karpenter logs this denial once, and stops the check until it restarts. */
const TRIED_ONCE = 'ec2:DescribeInstanceStatus';
/** What the dry runs that validate an EC2NodeClass need, since 1.3. */
const VALIDATED = /^(?:ec2:(?:RunInstances|CreateFleet|CreateLaunchTemplate|CreateTags)|iam:PassRole)$/;

type Advice = Pick<FindingText, 'cause' | 'remedy'>;

export function explainDenial(fields: DenialFields, context: AuditContext): Advice & { verify?: Step } {
  const action = (fields.denied ?? fields.action)?.[0];
  const verify =
    action === TRIED_ONCE
      ? checkLog(context, [action], '15m')
      : fields.nodeClass && checkClasses(context, fields.nodeClass);
  return { ...advise(action, fields, context), verify };
}

function advise(action: string | undefined, fields: DenialFields, context: AuditContext): Advice {
  const [role, deniedBy] = [fields.role?.[0], fields.deniedBy?.[0]];
  const retry = tryAgain(action, fields, context);
  if (deniedBy) {
    const exempt = `Ask whoever owns that ${deniedBy} to exempt ${role ? `the role ${role}` : "Karpenter's role"} for ${action ?? 'the denied action'}.`;
    return {
      cause: `The ${deniedBy} denies it, regardless of what the role's policies allow.`,
      remedy: [disruptive(`${exempt} Adding an Allow to the role changes nothing.`), ...retry],
    };
  }
  if (!action)
    return {
      cause:
        "The error names neither the action nor the policy. It may be a service control policy, a permissions boundary or the role's own policy.",
      remedy: [
        safe(
          "Find the denied action in CloudTrail, or decode the line's message with aws sts decode-authorization-message. Then compare the role with this release's policy.",
        ),
        ...retry,
      ],
    };
  if (!fields.denied) return failedDryRun(action, retry, context);

  // An error's sentence may end right after the ARN.
  const resources = (fields.resource ?? []).map((arn) => arn.replace(/[.,]$/, ''));
  const since = IAM_ACTIONS.find(({ since, actions }) => actions.includes(action) && within(since, '>=1.0.0'))?.since;
  const { now, later } = grant({ action, role, resources }, context);
  return {
    cause: `No policy of the role allows it${resources[0] ? ` on ${resources[0]}` : ''}, or a condition on tags does not match.${since ? ` Karpenter has needed it since ${lineOf(since)}.` : ''}`,
    remedy: [...now, ...retry, ...later],
  };
}

function tryAgain(action: string | undefined, { nodeClass }: DenialFields, context: AuditContext): Step[] {
  if (action === TRIED_ONCE) return [restart(context, ', which does not retry this call by itself')];
  const version = context.karpenter.release?.version;
  if (!nodeClass || (action && !VALIDATED.test(action)) || (version && within(version, '<1.3.0'))) return [];
  const kept = version && within(version, '<1.7.0') ? 10 : 30;
  return [
    restart(context, ` to validate the EC2NodeClass again, because it caches a failed result for ${kept} minutes`),
  ];
}

/** The condition names only the call. It blames identity-based policies by default, whatever the real cause. */
function failedDryRun(call: string, retry: Step[], context: AuditContext): Advice {
  const event = `AttributeKey=EventName,AttributeValue=${call.replace('ec2:', '')}`;
  const own = "the role's own policy, which may lack the call, iam:PassRole on the node role, or ec2:CreateTags";
  const organization = 'a service control policy, such as one that demands certain tags, encryption or instance types';
  // Nodes launch through CreateFleet. RunInstances is tried last, so the role's policy has passed the other two.
  const isLast = call === 'ec2:RunInstances';
  const [likeliest, next] = isLast ? [organization, own] : [own, organization];
  const stopgap = isLast ? skipDryRuns(context) : undefined;
  return {
    cause: `Karpenter's dry run of ${call} was denied, and the condition does not say by which policy. The most likely cause is ${likeliest}. The next is ${next}. It can also be a permissions boundary.`,
    remedy: [
      safe(
        'Find the dry run in CloudTrail. Its errorMessage names the action and the kind of policy that denied it.',
        aws(
          context,
        )`cloudtrail lookup-events --lookup-attributes ${event} --max-items 20 --query ${'Events[].CloudTrailEvent'} --output text`,
      ),
      ...(stopgap?.set ?? []),
      disruptive(
        "Fix that policy, or make the EC2NodeClass comply with it. Allow the role nothing beyond this release's own policy.",
      ),
      ...(stopgap?.unset ?? []),
      ...retry,
    ],
  };
}

function skipDryRuns(context: AuditContext): { set: Step[]; unset: Step[] } | undefined {
  const version = context.karpenter.release?.version;
  if (version && within(version, '<1.6.2')) return undefined;
  const setting = 'settings.disableDryRun';
  return {
    set: setValues(
      context,
      'As a stopgap, turn the dry runs off, which 1.6.2 and later allow.',
      { [setting]: true },
      'the policy denies the dry run, but would allow a real launch',
    ),
    unset: setValues(
      context,
      'Turn the dry runs on again.',
      { [setting]: false },
      'you turned them off, and the policy now allows them',
    ),
  };
}
