/** Steps that allow the controller's role one action, no further than its release's own policy does. */
import { idOf } from '../../base/hash.ts';
import { sh } from '../../base/shell.ts';
import { listed } from '../../base/text.ts';
import { matchesAny } from '../../base/wildcards.ts';
import { type AuditContext, installOf } from '../context/audit-context.ts';
import type { Step } from '../findings/finding.ts';
import { controllerPolicy, type Scope, templateOf } from '../karpenter/policy.ts';
import { RELEASES } from '../karpenter/releases.ts';
import { CLUSTER_NAME, REGION } from '../model/cluster.ts';
import { destructive, disruptive } from './commands.ts';

export interface Denial {
  action: string;
  role?: string;
  /** The ARNs that AWS named. */
  resources: string[];
}

/** Stands in a statement for a name that is not known. No valid name has these characters. */
const UNKNOWN = '<unknown>';

/** `now` takes effect at once, and `later` makes it last. */
export function grant(denial: Denial, context: AuditContext): { now: Step[]; later: Step[] } {
  const { action, role, resources } = denial;
  const running = context.karpenter.release?.version;
  const version = running ?? RELEASES.at(-1) ?? '';
  const policy = `the policy of Karpenter ${version}${running ? '' : ' (the running release is not known)'}`;
  const byHand = (text: string) => ({ now: [disruptive(`${text} See ${templateOf(version)}`)], later: [] });

  const all = controllerPolicy(version, scopeOf(denial, context));
  if (!all) return byHand(`Allow ${action} as ${policy} does, with the same resources and conditions.`);
  const statements = all.filter(({ Action }) => Action.includes(action));
  const covered = statements.flatMap(({ Resource }) => Resource).map((arn) => arn.replaceAll(UNKNOWN, '*'));
  const outside = resources.filter((arn) => !matchesAny([arn], covered));
  if (statements.length === 0 || (resources.length > 0 && outside.length === resources.length))
    return byHand(
      `Find out why the controller asks for ${action}${outside[0] ? ` on ${outside[0]}` : ''}, which ${policy} does not allow. If your settings need it, allow it on that resource only.`,
    );

  const names = `the statement${statements.length > 1 ? 's' : ''} ${listed(statements.map(({ Sid }) => Sid))} of ${policy}`;
  const document = JSON.stringify({
    Version: '2012-10-17',
    Statement: statements.map(({ Resource, Condition }) => ({ Effect: 'Allow', Action: action, Resource, Condition })),
  });
  if (!role || document.includes(UNKNOWN))
    return byHand(`Give ${role ? `the role ${role}` : "Karpenter's role"} ${names}, with every condition.`);

  // put-role-policy replaces a policy of the same name, so the name includes a hash of the content.
  const inline = [
    '--role-name',
    role,
    '--policy-name',
    `karpwatch-${action.replace(':', '-')}-${idOf(document).slice(0, 6)}`,
  ];
  return {
    now: [
      disruptive(
        `As a stopgap, allow ${action} as in ${names}. Use credentials for the role's account.`,
        sh`aws iam put-role-policy ${inline} --policy-document ${document}`,
        action === 'iam:PassRole' ? 'that is the role that your nodes are meant to have' : undefined,
      ),
    ],
    later: [
      disruptive(`Wherever the role is defined, update it to the release's full policy. See ${templateOf(version)}`),
      destructive(
        'Remove the stopgap.',
        sh`aws iam delete-role-policy ${inline}`,
        `the role's own policy now allows ${action}`,
      ),
    ],
  };
}

/** A name goes into a policy only if it is well formed: a `*` from a log or a setting would widen the statement. */
function scopeOf({ resources }: Denial, context: AuditContext): Scope {
  const install = installOf(context);
  const arns = resources.map((arn) => arn.split(':'));
  const field = (index: number): (string | undefined)[] => arns.map((arn) => arn[index]);
  const first = (shape: RegExp, ...values: (string | null | undefined)[]): string =>
    values.find((value) => value && shape.test(value)) ?? UNKNOWN;
  return {
    partition: first(/^aws[a-z-]*$/, ...field(1), context.cluster.id.split(':')[1]),
    region: first(REGION, context.cluster.region, install?.region, ...field(3)),
    account: first(/^\d{12}$/, ...field(4), context.cluster.account),
    // The tags contain the name that Karpenter was given.
    cluster: first(CLUSTER_NAME, install?.clusterName ?? (context.cluster.account && context.cluster.name)),
    nodeRole: first(/^[\w+=,.@/-]*\w$/, ...field(5).map((path) => /^role\/(.+)/.exec(path ?? '')?.[1])),
    queue: first(/^[\w-]{1,80}$/, install?.interruptionQueue, ...field(5)),
  };
}
