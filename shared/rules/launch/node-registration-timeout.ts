import { nameOf, trueSince } from '../../snapshot/objects.ts';
import { itemsIfRead } from '../../snapshot/read.ts';
import { minutes, readableTime } from '../../time.ts';
import { STOPS_WRITES } from '../causes.ts';
import type { Complaint } from '../complaints.ts';
import { NODE_KEYS, nodeIn } from '../context.ts';
import { defineErrorRule } from '../error-rule.ts';
import { claimReached, classesOf, poolOf } from '../proofs.ts';
import { safe } from '../remedy/commands.ts';
import { aws, called, checkLaunches } from '../remedy/objects.ts';
import { installOf, refTo, type Scene } from '../rule.ts';

/** Karpenter gives up on a node after 15 minutes and launches another, so no NodeClaim ever looks older. */
const OVERDUE = minutes(5);
const RECENT = minutes(20);

function unregistered({ state, at, past }: Scene): Complaint[] {
  const claims = itemsIfRead(state.nodeClaims);
  const joining = claims.filter((claim) => at - (trueSince(claim, 'Registered') ?? 0) < RECENT).map(poolOf);
  // Once it fires, the replacement that has only just launched is no sign of recovery.
  const patience = past.firing.includes('node-registration-timeout') ? 0 : OVERDUE;
  return claims.flatMap((claim) => {
    const since = trueSince(claim, 'Launched');
    const waiting = since !== undefined && at - since >= patience && trueSince(claim, 'Registered') === undefined;
    if (!waiting || claim.metadata.deletionTimestamp || joining.includes(poolOf(claim))) return [];
    const fields = { nodePool: poolOf(claim), instance: claim.status.providerID?.split('/').at(-1) };
    return [
      {
        fields,
        since,
        object: refTo('NodeClaim', claim.metadata),
        text: `NodeClaim ${nameOf(claim)} launched at ${readableTime(since)}, and has no node.`,
      },
    ];
  });
}

export const nodeRegistrationTimeout = defineErrorRule({
  id: 'node-registration-timeout',
  summary: 'Instances launch, but never join the cluster.',
  confirm:
    'NodeClaims have Launched=True and Registered not true, and are replaced every 15 minutes. From 1.4 the NodePool has NodeRegistrationHealthy=False.',
  example: 'terminating due to registration ttl',
  severity: 'critical',
  grace: minutes(10),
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
    { phrase: 'NodeRegistrationHealthy=False RegistrationFailed' },
  ],
  explainedBy: ['instance-vanished', 'unregistered-taint-missing', ...STOPS_WRITES],
  shownBy: ['nodeClaims'],
  inspect: unregistered,
  refutedBy: claimReached('Registered'),

  describe(clues, scene) {
    const { nodePool, instance: [instance] = [] } = clues;
    const [role] = classesOf(clues, scene).flatMap(({ spec }) => spec.role ?? []);
    const cluster = scene.cluster.account ? scene.cluster.name : installOf(scene)?.clusterName;
    return {
      title: `Nodes of ${called('NodePool', nodePool)} launch but never join the cluster`,
      cause: `The kubelet does not register. Usually ${role ? `the node role ${role}` : 'the node role'} is not mapped into the cluster; else the node has no route to the API server, or its user data fails.`,
      impact: 'You pay for instances that run nothing and are replaced every 15 minutes, while pods wait.',
      remedy: [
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
