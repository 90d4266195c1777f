/** What a new Kubernetes version does to Karpenter's nodes. */
import { minorOf, within } from '../../karpenter/releases.ts';
import { type NodeClass, nameOf } from '../../model/objects.ts';
import { safe } from '../../remedies/commands.ts';
import { change } from '../../remedies/objects.ts';
import { type Change, defineChange, driftIsOn, refsTo } from './change.ts';

/** Karpenter looks such a class's AMI up by the cluster's version. Before v1, having no terms meant the same. */
const followsKubernetes = ({ spec }: NodeClass): boolean =>
  spec.amiSelectorTerms.length === 0 || spec.amiSelectorTerms.some(({ alias }) => alias);

const amiDrift = defineChange({
  id: 'ami-drift',
  at: ({ moves }) => moves === 'kubernetes',
  replacesNodes: true,
  needs: ['nodeClasses'],
  effect: ({ nodeClasses }, today, { to }) => ({
    title: 'Nodes will be replaced, to get the AMI of each new Kubernetes version',
    cause: "These EC2NodeClasses choose their AMI by the cluster's version, so their nodes drift when it changes.",
    objects:
      driftIsOn(today) || within(to.karpenter, '>=1.0.0')
        ? refsTo('EC2NodeClass', nodeClasses.filter(followsKubernetes))
        : [],
    remedy: [safe("Before you upgrade, limit how fast nodes are replaced in each NodePool's spec.disruption.budgets.")],
  }),
});

const usesAl2 = ({ spec }: NodeClass): boolean =>
  spec.amiSelectorTerms.some(({ alias }) => alias?.startsWith('al2@')) ||
  (spec.amiFamily === 'AL2' && spec.amiSelectorTerms.length === 0);

const al2Ends = defineChange({
  id: 'al2-unsupported',
  at: ({ moves, to }) => moves === 'kubernetes' && minorOf(to.kubernetes ?? '') >= 33,
  blocks: true,
  needs: ['nodeClasses'],
  effect({ nodeClasses }, today) {
    const classes = nodeClasses.filter(usesAl2);
    return {
      title: 'EC2NodeClasses use Amazon Linux 2, which has no EKS AMI for Kubernetes 1.33 or later',
      cause: 'They become not ready, and their NodePools launch nothing.',
      objects: refsTo('EC2NodeClass', classes),
      remedy: [
        change(
          today,
          'nodeClasses',
          classes.map(nameOf),
          'move to AL2023 or Bottlerocket, and rewrite any user data for it. That replaces their nodes.',
        ),
      ],
    };
  },
});

export const KUBERNETES: Change[] = [amiDrift, al2Ends];
