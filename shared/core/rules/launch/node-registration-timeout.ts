import { minutes, readableTime } from '../../../base/time.ts';
import { installOf, type Scene } from '../../context/audit-context.ts';
import { defineErrorRule } from '../../engine/error-rule.ts';
import type { Case } from '../../engine/evidence.ts';
import { refTo } from '../../engine/rule.ts';
import { claimReached, classesOf, lastReached, poolOf } from '../../engine/state-checks.ts';
import { NODE_KEYS, nodeIn } from '../../matching/record-fields.ts';
import type { Complaint } from '../../matching/status-match.ts';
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

function unregistered(scene: Scene): Complaint[] {
  const { state, at, past } = scene;
  const joined = lastReached('Registered', scene);
  // Where one has been overdue, the replacement that has only just launched is no sign of recovery.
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

/** One slow node gets all the time that Karpenter gives it. Two that are overdue together are no accident. */
function patienceWith({ complaints, clues }: Case, { at }: Scene): { grace?: number } {
  if (clues.timedOut) return { grace: 0 };
  const overdue = complaints.filter(({ event, since = at }) => !event && at - since >= OVERDUE);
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
  least: { minutes: 2 },
  quiet: minutes(35),
  subject: 'registration',
  per: 'nodePool',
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
      unlessNaming: NODE_KEYS,
      logged: 'routinely',
    },
    { phrase: 'NodeRegistrationHealthy=False RegistrationFailed', means: { timedOut: 'true' } },
  ],
  explainedBy: ['instance-vanished', 'unregistered-taint-missing', ...STOPS_WRITES, ...STOPS_NODE_CLASS],
  shownBy: ['nodeClaims'],
  inspect: unregistered,
  onDemand: () => true,
  refutedBy: claimReached('Registered'),
  weigh: patienceWith,

  describe(clues, scene) {
    const { nodePool, instance: [instance] = [] } = clues;
    const [role] = classesOf(clues, scene).flatMap(({ spec }) => spec.role ?? []);
    const cluster = scene.cluster.account ? scene.cluster.name : installOf(scene)?.clusterName;
    return {
      title: `Nodes of ${called('NodePool', nodePool)} launch but never join the cluster`,
      cause: `The kubelet does not register. Usually ${role ? `the node role ${role}` : 'the node role'} is not mapped into the cluster; else the node has no route to the API server, or its user data fails. With no interruption queue, an instance that EC2 terminates at launch looks the same.`,
      impact: 'You pay for instances that run nothing and are replaced every 15 minutes, while pods wait.',
      remedy: [
        ...(instance?.startsWith('i-')
          ? [
              safe(
                'Make sure that the instance still runs. If it does not, EC2 says why.',
                aws(
                  scene,
                )`ec2 describe-instances --instance-ids ${instance} --query ${'Reservations[].Instances[].[State.Name,StateReason.Message]'}`,
              ),
            ]
          : []),
        safe(
          'Make sure that the node role has an access entry of type EC2_LINUX, or a row in aws-auth.',
          cluster && aws(scene)`eks list-access-entries --cluster-name ${cluster}`,
        ),
        safe(
          "If it has, read an instance's boot log, and check that its security groups reach the API server on port 443.",
          instance?.startsWith('i-')
            ? aws(scene)`ec2 get-console-output --instance-id ${instance} --latest --output text`
            : undefined,
        ),
      ],
      verify: checkLaunches(scene, nodePool),
    };
  },
});
