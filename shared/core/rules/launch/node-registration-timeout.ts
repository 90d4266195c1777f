import { minutes, readableTime } from '../../../base/time.ts';
import { type AuditContext, installOf } from '../../context/audit-context.ts';
import { defineErrorRule } from '../../engine/error-rule.ts';
import type { Evidence } from '../../engine/evidence.ts';
import { refTo } from '../../engine/rule.ts';
import { claimReached, classesOf, lastReached, poolOf } from '../../engine/state-checks.ts';
import { nodeIn } from '../../matching/record-fields.ts';
import type { StatusMatch } from '../../matching/status-match.ts';
import { conditionOf, nameOf, trueSince } from '../../model/objects.ts';
import { itemsIfRead } from '../../model/read.ts';
import { safe } from '../../remedies/commands.ts';
import { aws, called, checkLaunches } from '../../remedies/objects.ts';
import { STOPS_NODE_CLASS, STOPS_WRITES } from '../causes.ts';

/** Karpenter gives up on a node after this long and launches another, so no NodeClaim ever looks older. */
const TIMEOUT = minutes(15);
const HAS_NODE = ['RegistrationHookPending', 'MultipleNodesFound'];
const ID = 'node-registration-timeout';
const OVERDUE = minutes(5);

function unregistered(context: AuditContext): StatusMatch<'instance'>[] {
  const { state, at, past } = context;
  const joined = lastReached('Registered', context);
  // After an overdue NodeClaim, a replacement that has only just launched does not show recovery.
  const suspect = new Set(past.open.filter(({ rule }) => rule === ID).map(({ subject }) => subject));
  return itemsIfRead(state.nodeClaims).flatMap((claim) => {
    const [since, nodePool] = [trueSince(claim, 'Launched'), poolOf(claim)];
    const { status, reason = '' } = conditionOf(claim, 'Registered') ?? {};
    const hasNode = status === 'True' || HAS_NODE.includes(reason);
    if (since === undefined || hasNode || claim.metadata.deletionTimestamp) return [];
    // A node that has joined since this one launched shows that the NodePool works.
    if ((joined.get(nodePool) ?? 0) > since) return [];
    if (at - since < OVERDUE && !suspect.has(nodePool)) return [];
    return [
      {
        fields: { nodePool, instance: claim.status.providerID?.split('/').at(-1) },
        since,
        object: refTo('NodeClaim', claim.metadata),
        text: `NodeClaim ${nameOf(claim)} launched at ${readableTime(since)}, and has no node.`,
      },
    ];
  });
}

/** One slow node gets all the time that Karpenter gives it. Two overdue nodes at once indicate a fault. */
function graceFor({ statusMatches, fields }: Evidence<'timedOut'>, { at }: AuditContext): { grace?: number } {
  if (fields.timedOut) return { grace: 0 };
  const overdue = statusMatches.filter(({ event, since = at }) => !event && at - since >= OVERDUE);
  return overdue.length > 1 ? { grace: minutes(10) } : {};
}

/**
 * nodeclaim.lifecycle deletes a NodeClaim that has not registered in 15 minutes, and another launches if pods wait. It
 * says why only at debug level; at info level there is just "deleted nodeclaim" with an instance and no node.
 * NodeRegistrationHealthy=False records past timeouts, and can outlast the fault.
 */
export const nodeRegistrationTimeout = defineErrorRule({
  id: ID,
  summary: 'Instances launch, but never join the cluster.',
  confirm:
    'NodeClaims have Launched=True and Registered not true, and are replaced every 15 minutes. From 1.4 the NodePool has NodeRegistrationHealthy=False.',
  example: 'terminating due to registration ttl',
  severity: 'critical',
  grace: minutes(10),
  graceOfHarm: TIMEOUT,
  threshold: { minutes: 2 },
  quiet: minutes(35),
  subject: 'registration',
  groupBy: 'nodePool',
  fields: ['instance', 'timedOut'],
  alarmOn: ['terminating due to registration'],
  signatures: [
    { phrase: 'terminating due to ', pattern: /registration ttl/, logged: 'routinely' },
    {
      phrase: 'terminating due to ',
      pattern: /due to timeout/,
      when: ({ fields }) => !String(fields?.reason).startsWith('launch'),
      logged: 'routinely',
    },
    // At the default level, the only trace is the deletion of a NodeClaim that had an instance and no node.
    {
      phrase: 'deleted nodeclaim',
      when: (record) => Boolean(record.fields?.['provider-id']) && !nodeIn(record),
      logged: 'routinely',
    },
    { phrase: 'NodeRegistrationHealthy=False RegistrationFailed', means: { timedOut: 'true' } },
  ],
  explainedBy: ['instance-vanished', 'unregistered-taint-missing', ...STOPS_WRITES, ...STOPS_NODE_CLASS],
  shownBy: ['nodeClaims'],
  inspect: unregistered,
  onDemand: () => true,
  refutedBy: claimReached('Registered'),
  severityFor: graceFor,

  describe(fields, context) {
    const { nodePool, instance: [instance] = [] } = fields;
    const [role] = classesOf(fields, context).flatMap(({ spec }) => spec.role ?? []);
    const cluster = context.cluster.account ? context.cluster.name : installOf(context)?.clusterName;
    return {
      title: `Nodes of ${called('NodePool', nodePool)} launch but never join the cluster`,
      cause: `The kubelet does not register. Usually ${role ? `the node role ${role}` : 'the node role'} has no access to the cluster. Otherwise the node has no route to the API server, or its user data fails. With no interruption queue, an instance that EC2 terminates at launch looks the same.`,
      impact: 'You pay for instances that run nothing and are replaced every 15 minutes, while pods wait.',
      remedy: [
        ...(instance?.startsWith('i-')
          ? [
              safe(
                'Make sure that the instance still runs. If it does not, EC2 says why.',
                aws(
                  context,
                )`ec2 describe-instances --instance-ids ${instance} --query ${'Reservations[].Instances[].[State.Name,StateReason.Message]'}`,
              ),
            ]
          : []),
        safe(
          'Make sure that the node role has an access entry of type EC2_LINUX, or a row in aws-auth.',
          cluster && aws(context)`eks list-access-entries --cluster-name ${cluster}`,
        ),
        safe(
          "If it has one, read an instance's boot log, and check that its security groups reach the API server on port 443.",
          instance?.startsWith('i-')
            ? aws(context)`ec2 get-console-output --instance-id ${instance} --latest --output text`
            : undefined,
        ),
      ],
      verify: checkLaunches(context, nodePool),
    };
  },
});
