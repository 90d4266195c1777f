import { minutes } from '../../time.ts';
import { launchContext } from '../context.ts';
import { defineErrorRule } from '../error-rule.ts';
import { claimReached } from '../proofs.ts';
import { safe } from '../remedy/commands.ts';
import { aws, called, checkLaunches } from '../remedy/objects.ts';

export const instanceVanished = defineErrorRule({
  id: 'instance-vanished',
  summary: 'Instances terminate by themselves right after launch, usually because they may not use their EBS key.',
  confirm:
    "The instance's state reason in EC2, such as Client.InvalidKMSKey.InvalidState. The line is logged only at debug level.",
  example: 'garbage collecting nodeclaim with no cloudprovider representation',
  severity: 'critical',
  grace: 0,
  // One is a spot reclaim, and so may be several at the same moment.
  least: { lines: 3, minutes: 2 },
  quiet: minutes(10),
  subject: 'vanishing instances',
  per: 'nodePool',
  signatures: [{ phrase: 'with no cloudprovider representation', logged: 'routinely' }],
  fieldsOf: (record) => ({
    ...launchContext(record),
    instance: /i-[0-9a-f]{8,17}$/.exec(String(record.fields?.['provider-id']))?.[0],
  }),
  refutedBy: claimReached('Registered'),

  describe: ({ nodePool, instance }, scene) => ({
    title: `Instances of ${called('NodePool', nodePool)} vanish right after launch`,
    cause:
      'EC2 accepts the launch and then terminates the instance. The log never says why; most often its volume is encrypted with a KMS key that the launching role may not use.',
    impact: 'Karpenter keeps launching, and no node arrives.',
    remedy: [
      safe(
        'Ask EC2 why, within the hour that it remembers the instance.',
        instance &&
          aws(
            scene,
          )`ec2 describe-instances --instance-ids ${instance.slice(-3)} --query ${'Reservations[].Instances[].StateReason'}`,
      ),
      {
        ...safe(
          "In the key's policy, allow the controller's role kms:CreateGrant, kms:Decrypt, kms:DescribeKey, kms:GenerateDataKeyWithoutPlaintext and kms:ReEncrypt*, through EC2.",
        ),
        onlyIf: 'the reason names KMS, or is Client.InternalError',
      },
    ],
    verify: checkLaunches(scene, nodePool),
  }),
});
