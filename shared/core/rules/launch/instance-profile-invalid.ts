import { sh } from '../../../base/shell.ts';
import { minutes } from '../../../base/time.ts';
import { defineErrorRule } from '../../engine/error-rule.ts';
import { anyOf, classNotReady, classRecovered, launchedSince } from '../../engine/state-checks.ts';
import { safe } from '../../remedies/commands.ts';
import { change, checkClasses } from '../../remedies/objects.ts';
import { severityByUse } from './selectors.ts';

/**
 * A role that is missing, or a full quota, is an error of the nodeclass controller at least once a minute. A missing
 * profile shows in launch errors and in Launched, but the dry run retries it with no line or condition.
 */
export const instanceProfileInvalid = defineErrorRule({
  id: 'instance-profile-invalid',
  summary: "The instance profile for Karpenter's nodes does not exist, or cannot be created.",
  confirm:
    'aws iam get-instance-profile finds nothing or no role in it, or the account is at its quota of instance profiles.',
  example:
    'InvalidParameterValue: Value (prod_1234) for parameter iamInstanceProfile.name is invalid. Invalid IAM Instance Profile name',
  severity: 'critical',
  // EC2 takes a moment to learn of a new profile.
  grace: minutes(5),
  subject: 'instance profile',
  fields: ['profile', 'role', 'quota'],
  signatures: [
    { phrase: 'Invalid IAM Instance Profile' },
    { phrase: 'iamInstanceProfile.name is invalid' },
    { phrase: 'InstanceProfileNameInvalid' },
    { phrase: 'InstanceProfilesPerAccount', means: { quota: 'InstanceProfilesPerAccount' } },
    {
      phrase: 'NoSuchEntity',
      pattern: /instance profile[\s\S]{0,500}The role with name (?<role>\w[\w+=,.@-]{0,63}) cannot be found/,
    },
  ],
  details: [/Value \((?<profile>\w[\w+=,.@-]{0,127})\)/],
  shownBy: ['nodeClasses', 'nodeClaims'],
  onDemand: ({ nodeClass }) => !nodeClass,
  refutedBy: anyOf(launchedSince, classRecovered('Ready')),
  confirmedBy: classNotReady,
  severityFor: severityByUse,

  describe: ({ profile, role, quota, nodeClass }, context) => ({
    title: quota
      ? 'The account has reached its quota of instance profiles'
      : `${role ? `The node role ${role[0]}` : profile ? `The instance profile ${profile[0]}` : "The nodes' instance profile"} does not exist`,
    cause: quota
      ? 'Karpenter creates one for each EC2NodeClass, and deleted clusters leave theirs behind.'
      : "The EC2NodeClass names one that was never created or has been deleted. spec.instanceProfile takes a profile's name, and spec.role a role's.",
    impact: 'NodePools that use this EC2NodeClass cannot launch nodes.',
    remedy: quota
      ? [
          safe(
            'List the profiles. Delete those of clusters that are gone, or ask for a higher quota.',
            sh`aws iam list-instance-profiles --query ${'InstanceProfiles[].[CreateDate,InstanceProfileName]'} --output text`,
          ),
        ]
      : [
          ...(profile
            ? [
                safe(
                  'See whether it exists, and contains the node role.',
                  sh`aws iam get-instance-profile --instance-profile-name ${profile.slice(0, 1)}`,
                ),
              ]
            : []),
          change(
            context,
            'nodeClasses',
            nodeClass,
            'name a role or instance profile that exists, or create the one that it names.',
          ),
        ],
    avoid: ['Do not delete a profile that running instances use: they lose their credentials.'],
    verify: checkClasses(context, nodeClass),
  }),
});
