import { minutes } from '../../../base/time.ts';
import { defineErrorRule } from '../../engine/error-rule.ts';
import { claimReached } from '../../engine/state-checks.ts';
import { within } from '../../karpenter/releases.ts';
import { launchContext, nodeIn } from '../../matching/record-fields.ts';
import { disruptive, safe } from '../../remedies/commands.ts';
import { aws, called, checkLaunches } from '../../remedies/objects.ts';

const terminatedIn = ([pool = '*']: string[] = []): string[] => [
  '--filters',
  `Name=tag:karpenter.sh/nodepool,Values=${pool}`,
  'Name=instance-state-name,Values=terminated',
];

const TERMINATED = ['instance_terminated', 'StateChangeKind'];

/**
 * With an interruption queue, EC2's notice makes Karpenter delete the NodeClaim, and log once at info level with no
 * node. Without a queue there is no line, and the NodeClaim waits out the registration timeout. The debug line of the
 * garbage collector is, from 0.36, only about nodes that had joined.
 */
export const instanceVanished = defineErrorRule({
  id: 'instance-vanished',
  summary:
    'Instances terminate by themselves right after launch, usually because they are not allowed to use their EBS encryption key.',
  confirm: "Check the instance's state reason in EC2, such as Client.InvalidKMSKey.InvalidState.",
  example: 'garbage collecting nodeclaim with no cloudprovider representation',
  severity: 'critical',
  grace: 0,
  // One is a spot reclaim, and so may be several at the same moment.
  threshold: { lines: 3, minutes: 2 },
  quiet: minutes(10),
  subject: 'vanishing instances',
  groupBy: 'nodePool',
  fields: ['instance', 'collected', 'recent'],
  alarmOn: [],
  signatures: [
    {
      phrase: 'from interruption message',
      when: (record) => TERMINATED.includes(String(record.fields?.messageKind)) && !nodeIn(record),
      logged: 'routinely',
    },
    { phrase: 'with no cloudprovider representation', means: { collected: 'true' }, logged: 'routinely' },
  ],
  fieldsOf: (record) => ({
    ...launchContext(record),
    instance: /i-[0-9a-f]{8,17}$/.exec(String(record.fields?.['provider-id']))?.[0],
    // The keys have had capitals since 0.37.
    recent: record.fields?.NodeClaim ? 'true' : undefined,
  }),
  decisiveFields: ['recent'],
  disregard: ({ fields: { collected, recent } }, { karpenter: { release } }) =>
    collected !== undefined && (recent !== undefined || within(release?.version ?? '0.0.0', '>=0.36.0')),
  onDemand: () => true,
  refutedBy: claimReached('Registered'),

  describe: ({ nodePool, instance }, context) => ({
    title: `Instances of ${called('NodePool', nodePool)} vanish right after launch`,
    cause:
      'EC2 accepts the launch and then terminates the instance. The log never says why; most often its volume is encrypted with a KMS key that the launching role is not allowed to use.',
    impact: 'Karpenter keeps launching instances, and no node joins.',
    remedy: [
      safe(
        'Get the reason from EC2. It lists a terminated instance for only about an hour.',
        aws(
          context,
        )`ec2 describe-instances ${instance ? ['--instance-ids', ...instance.slice(-3)] : terminatedIn(nodePool)} --query ${'Reservations[].Instances[].[InstanceId,StateReason.Message]'}`,
      ),
      disruptive(
        "In the key's policy, allow the controller's role kms:CreateGrant, kms:Decrypt, kms:DescribeKey, kms:GenerateDataKeyWithoutPlaintext and kms:ReEncrypt*, through EC2.",
        undefined,
        'the reason names KMS, or is Client.InternalError',
      ),
    ],
    verify: checkLaunches(context, nodePool),
  }),
});
