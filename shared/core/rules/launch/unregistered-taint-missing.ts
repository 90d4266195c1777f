import { minutes } from '../../../base/time.ts';
import { defineErrorRule } from '../../engine/error-rule.ts';
import { claimReached, classesOf } from '../../engine/state-checks.ts';
import { nameOf } from '../../model/objects.ts';
import { called, change, checkLaunches } from '../../remedies/objects.ts';

/**
 * 1.0 sets Registered=False, logs one error for the node, and deletes the NodeClaim at the 15-minute timeout. 1.5 and
 * 1.14 log an error and an event for each such node, and register it anyway.
 */
export const unregisteredTaintMissing = defineErrorRule({
  id: 'unregistered-taint-missing',
  summary: 'Nodes join without the taint karpenter.sh/unregistered, which Karpenter 1.x expects.',
  confirm: "The EC2NodeClass has amiFamily Custom, or user data that sets the kubelet's taints itself.",
  example: 'missing required startup taint, karpenter.sh/unregistered',
  severity: 'critical',
  grace: 0,
  subject: 'startup taint',
  groupBy: 'nodePool',
  fields: ['fatal'],
  signatures: [
    { phrase: 'missing required startup taint', means: { fatal: 'true' } },
    { phrase: 'UnregisteredTaintNotFound', means: { fatal: 'true' } },
    { phrase: 'prevents registration', pattern: /prevents registration[ -]related race conditions/ },
    { phrase: 'UnregisteredTaintMissing' },
  ],
  references: ['https://karpenter.sh/v1.0/upgrading/v1-migration/'],
  shownBy: ['nodeClaims'],
  onDemand: () => true,
  // Later releases register the same node anyway, a moment after the error.
  refutedBy: ({ last, ...subject }, context) =>
    claimReached('Registered')({ ...subject, last: last && last + (subject.fields.fatal ? 0 : minutes(1)) }, context),
  severityFor: ({ fields }) => (fields.fatal ? {} : { severity: 'warning', explains: false }),

  describe: (fields, context) => ({
    title: `Nodes of ${called('NodePool', fields.nodePool)} join without the taint karpenter.sh/unregistered`,
    cause:
      "Karpenter adds it to the user data that it writes. A custom AMI family, or user data that sets the kubelet's taints, must add it too.",
    impact: fields.fatal
      ? 'Karpenter refuses each node, and replaces it after 15 minutes.'
      : "Pods can land on a node before it has its NodePool's labels and taints.",
    remedy: [
      change(
        context,
        'nodeClasses',
        classesOf(fields, context).map(nameOf),
        'make userData start the kubelet with --register-with-taints=karpenter.sh/unregistered:NoExecute. Existing nodes drift.',
      ),
    ],
    verify: checkLaunches(context, fields.nodePool),
  }),
});
