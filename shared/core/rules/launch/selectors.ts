import type { AuditContext } from '../../context/audit-context.ts';
import type { ErrorRule } from '../../engine/error-rule.ts';
import type { Evidence } from '../../engine/evidence.ts';
import { classesHave, classesOf } from '../../engine/state-checks.ts';
import type { Severity } from '../../findings/finding.ts';
import { nameOf } from '../../model/objects.ts';
import { safe } from '../../remedies/commands.ts';
import { aws, called, change, checkClasses, selectorsOf } from '../../remedies/objects.ts';

interface Selector {
  noun: string;
  condition: string;
  field: 'subnetSelectorTerms' | 'securityGroupSelectorTerms';
  /** The arguments of `aws ec2` that list the candidates. */
  listing: string[];
}

/** A class that no NodePool uses blocks no launch. */
export const severityByUse = (
  { fields: { nodeClass, nodePool } }: Evidence<never>,
  { state: { nodePools } }: AuditContext,
): { severity?: Severity } =>
  nodeClass &&
  !nodePool &&
  nodePools.ok &&
  !nodePools.value.some(({ spec }) => nodeClass.includes(spec.template.spec.nodeClassRef?.name ?? ''))
    ? { severity: 'warning' }
    : {};

/** What the rules for subnets and security groups have in common. */
export const selectingNothing = ({
  noun,
  condition,
  field,
  listing,
}: Selector): Pick<ErrorRule<never>, 'shownBy' | 'refutedBy' | 'severityFor' | 'describe'> => ({
  shownBy: ['nodeClasses'],
  refutedBy: classesHave(condition),
  severityFor: severityByUse,
  describe(fields, context) {
    const classes = classesOf(fields, context);
    const names = classes.length > 0 ? classes.map(nameOf) : fields.nodeClass;
    return {
      title: `No ${noun} matches ${called('EC2NodeClass', names)}`,
      cause: `Its ${field}${selectorsOf(classes, field)} find nothing in the account and region: a tag is missing or misspelt, or the ${noun}s were recreated without it.`,
      impact: 'NodePools that use this EC2NodeClass cannot launch nodes.',
      remedy: [
        safe(
          `See the ${noun}s and their tags. Tag the right ones to match, which needs no change in the cluster.`,
          aws(context)`ec2 ${listing}`,
        ),
        change(
          context,
          'nodeClasses',
          names,
          `correct ${field} instead, if that is what is wrong. Nodes that no longer match will drift.`,
        ),
      ],
      verify: checkClasses(context, names),
    };
  },
});
