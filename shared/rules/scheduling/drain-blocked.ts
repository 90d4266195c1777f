import { trueSince } from '../../snapshot/objects.ts';
import { itemsIfRead } from '../../snapshot/read.ts';
import { listed } from '../../text.ts';
import { minutes, readableTime } from '../../time.ts';
import { STOPS_NODES } from '../causes.ts';
import type { Complaint } from '../complaints.ts';
import { NAME, nodeIn } from '../context.ts';
import { defineErrorRule } from '../error-rule.ts';
import { disruptive, kubectl, safe } from '../remedy/commands.ts';
import { deletingSince } from '../remedy/nodeclaims.ts';
import { called } from '../remedy/objects.ts';
import { refTo, type Scene } from '../rule.ts';

/** A drain waits for disruption budgets and slow shutdowns as a matter of course. */
const LONGEST_DRAIN = minutes(45);

function draining({ state, at }: Scene): Complaint[] {
  return itemsIfRead(state.nodeClaims).flatMap((claim) => {
    const since = deletingSince(claim);
    const { nodeName: node } = claim.status;
    const past = ['Drained', 'InstanceTerminating'].some((type) => trueSince(claim, type) !== undefined);
    // A NodeClaim that has lost its group is stuck for that reason.
    const broken = claim.apiVersion.endsWith('/v1') && !claim.spec.nodeClassRef?.group;
    if (since === undefined || !node || past || broken || at - since < LONGEST_DRAIN) return [];
    return [
      {
        fields: { node },
        since,
        object: refTo('NodeClaim', claim.metadata),
        text: `Node ${node} has been draining since ${readableTime(since)}.`,
      },
    ];
  });
}

export const drainBlocked = defineErrorRule({
  id: 'drain-blocked',
  summary: 'A node has been draining for far too long.',
  confirm:
    'Its NodeClaim has an old deletionTimestamp, and a pod on it has a disruption budget that allows nothing, or karpenter.sh/do-not-disrupt.',
  example: 'Failed to drain node, 4 pods are waiting to be evicted',
  severity: 'warning',
  grace: LONGEST_DRAIN,
  subject: 'drains',
  signatures: [{ phrase: 't drain node' }, { phrase: 'Failed to drain node' }, { phrase: 'prevents pod evictions' }],
  details: [RegExp(`(?:(?:PDB|pdb) "|PodDisruptionBudget=\\[?)(?<budget>${NAME}/${NAME})`)],
  fieldsOf: (record) => ({ node: nodeIn(record) }),
  explainedBy: [...STOPS_NODES, 'nodepool-limits-exceeded', 'nodeclaim-finalizer-stuck'],
  shownBy: ['nodeClaims'],
  inspect: draining,
  // Before 0.32 there are no NodeClaims to go by.
  refutedBy: (_, { state }) =>
    itemsIfRead(state.nodeClaims).length > 0 ? 'no NodeClaim has been draining for long' : undefined,

  describe({ node = [], budget }, scene) {
    const exhausted = itemsIfRead(scene.state.disruptionBudgets)
      .filter(({ status }) => status.disruptionsAllowed === 0 && status.expectedPods > 0)
      .map(({ metadata }) => `${metadata.namespace}/${metadata.name}`);
    const budgets = budget ?? exhausted;
    return {
      title: `${called('Node', node)} cannot be drained`,
      cause: `A pod on it cannot be evicted${budgets.length > 0 ? `: the PodDisruptionBudget ${listed(budgets, 3)} allows no disruption` : ', because of a PodDisruptionBudget or karpenter.sh/do-not-disrupt'}.`,
      impact: "The node stays, is paid for, and uses up its NodePool's disruption budget.",
      remedy: [
        safe(
          'See what is left on it.',
          node[0]
            ? kubectl(scene)`get pods -A -o wide --field-selector spec.nodeName=${node[0]}`
            : kubectl(scene)`get poddisruptionbudgets -A`,
        ),
        disruptive(
          'Give the budget room: add a replica, mend the unready ones, or relax it. For the future, terminationGracePeriod in the NodePool bounds every drain.',
        ),
      ],
      avoid: ["Do not remove the node's finalizer: the pods then die with no eviction, and the instance may stay."],
      verify: safe('Check that the NodeClaim goes.', kubectl(scene)`get nodeclaims.karpenter.sh`),
    };
  },
});
