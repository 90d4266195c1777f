import { days, minutes } from '../../../base/time.ts';
import { defineErrorRule } from '../../engine/error-rule.ts';
import {
  anyOf,
  classNotReady,
  classRecovered,
  controllerReplaced,
  controllerUnchanged,
  launchedSince,
} from '../../engine/state-checks.ts';
import type { FieldValues } from '../../matching/classifier.ts';
import { captured, inEitherCase } from '../../matching/classifier.ts';
import { DRY_RUN_REPEATS, launchContext } from '../../matching/record-fields.ts';
import { explainDenial } from '../../remedies/iam.ts';

const ACTION = String.raw`(?<denied>(?<action>[a-z0-9-]{2,30}:[A-Z]\w{1,60}))`;
const DETAILS = [
  /User: arn:aws[a-z-]*:sts::\d{12}:assumed-role\/(?<role>\w[\w+=,.@-]{0,63})/,
  /explicit deny in an? (?<deniedBy>[a-z -]{1,40}?(?:policy|boundary))/,
  /(?:because no|due to a) (?<deniedBy>service control policy|permissions? boundary|VPC endpoint policy)/,
  /(?<launching>[Ll]aunching |fleet error|creating instance,|validating ec2:|^Launched=|AuthCheckFailed)/,
  /(?<dryRun>validating ec2:|authorized to call )/,
  /(?<once>permission is not allowed)/,
];
/** Without these no node launches, whichever controller was refused. */
const NEEDED_TO_LAUNCH =
  /^(?:ec2:(?:CreateFleet|RunInstances|CreateLaunchTemplate|Describe(?:Images|InstanceType|LaunchTemplates|SecurityGroups|Subnets))|ssm:GetParameter|eks:DescribeCluster|iam:(?:PassRole|(?:Get|Create|Tag|AddRoleTo)InstanceProfile))/;

const blocksLaunches = ({ launching, action = [] }: FieldValues<'launching' | 'action'>): boolean =>
  Boolean(launching) || action.some((one) => NEEDED_TO_LAUNCH.test(one));

/**
 * A denied call is an error at each retry, at least every 1,000 seconds; a denied launch only while pods wait. A
 * denied dry run sets ValidationSucceeded=False and is cached: 10 minutes in 1.4 to 1.6, and 30 minutes from 1.7. A
 * denied ec2:DescribeInstanceStatus is logged once, and that check stays off until the controller restarts.
 */
export const iamDenied = defineErrorRule({
  id: 'iam-denied',
  summary: "AWS denies an action to the controller's role.",
  confirm:
    'aws iam simulate-principal-policy denies the action. An EC2NodeClass may show a ValidationSucceeded reason that ends in AuthCheckFailed.',
  example:
    'launching nodeclaim, UnauthorizedOperation: User: arn:aws:sts::111122223333:assumed-role/karpenter-controller/1 is not authorized to perform: iam:PassRole on resource: arn:aws:iam::111122223333:role/karpenter-node because no identity-based policy allows the iam:PassRole action',
  severity: 'critical',
  grace: 0,
  subject: 'an unnamed action',
  groupBy: 'denied',
  // A refused launch that names no action is not explained by a refused clean-up.
  includesUnkeyed: blocksLaunches,
  fields: ['denied', 'action', 'resource', 'role', 'deniedBy', 'launching', 'dryRun', 'once'],
  alarmOn: ['UnauthorizedOperation', 'not authorized to perform: iam:'],
  signatures: [
    ...inEitherCase({
      phrase: 'not authorized to perform',
      pattern: RegExp(
        String.raw`authorized to perform:? ${ACTION}(?: on resource: "?(?<resource>arn:[\w:/*+=,.@-]{1,250}))?`,
      ),
    }),
    // A dry run names only the call, which may have failed on another action, such as iam:PassRole.
    {
      phrase: 'authorized to call ',
      pattern: /authorized to call (?<action>ec2:\w{1,60})/,
      means: { launching: 'true' },
    },
    {
      phrase: 'permission is not allowed',
      pattern: RegExp(`${ACTION} permission is not allowed`),
    },
    { phrase: 'AuthCheckFailed' },
    { phrase: 'UnauthorizedOperation' },
    { phrase: 'AccessDenied' },
    { phrase: 'not authorized to perform this operation' },
  ],
  fieldsOf(record) {
    const { launching, dryRun, once, ...details } = captured(record.text, DETAILS);
    const flags = { launching: launching && 'true', dryRun: dryRun && 'true', once: once && 'true' };
    return { ...launchContext(record), ...details, ...flags };
  },
  decisiveFields: ['action', 'launching', 'dryRun', 'once'],
  quietWith: { dryRun: DRY_RUN_REPEATS, once: days(7) },
  references: ['https://karpenter.sh/docs/reference/cloudformation/'],
  shownBy: ['nodeClasses', 'nodeClaims'],
  onDemand: ({ launching, nodeClass, once }) => Boolean(once || (launching && !nodeClass)),
  refutedBy(subject, context) {
    if (subject.fields.once) return controllerReplaced(subject, context);
    return blocksLaunches(subject.fields) ? anyOf(launchedSince, classRecovered('Ready'))(subject, context) : undefined;
  },
  confirmedBy(subject, context) {
    if (subject.fields.once) return controllerUnchanged(subject, context);
    return blocksLaunches(subject.fields) ? classNotReady(subject, context) : undefined;
  },
  severityFor({ fields }, { logs }) {
    if (!blocksLaunches(fields)) return { severity: 'warning', explains: false };
    // A NodeClaim's condition has the same message when STS rejects the credentials. The log soon tells which it is.
    return fields.action ? {} : { explainedBy: ['aws-credentials-failed'], grace: logs.ok ? minutes(5) : 0 };
  },

  describe(fields, context) {
    const [action, role] = [(fields.denied ?? fields.action)?.[0], fields.role?.[0]];
    return {
      title: `AWS denies ${role ? `the role ${role}` : "Karpenter's role"} ${action ?? 'an action that it needs'}`,
      impact: blocksLaunches(fields)
        ? 'No node that needs this call can launch.'
        : 'Nodes still launch, but the work that needs this call, such as tagging or clean-up, is not done.',
      avoid: ['Do not attach AdministratorAccess or allow ec2:*: the controller can pass roles to instances.'],
      ...explainDenial(fields, context),
    };
  },
});
