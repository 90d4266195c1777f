import { minutes } from '../../../base/time.ts';
import { defineErrorRule } from '../../engine/error-rule.ts';
import { classesOf, launchedSince, noPodWaiting, podsWaiting } from '../../engine/state-checks.ts';
import { disruptive, safe } from '../../remedies/commands.ts';
import { aws, checkLaunches, selectorsOf } from '../../remedies/objects.ts';

/**
 * Karpenter treats a full subnet as a lack of capacity: it logs one error and deletes the NodeClaim. It then skips
 * that subnet (before, those offerings) for some minutes, and tries again only while pods wait.
 */
export const subnetIpsExhausted = defineErrorRule({
  id: 'subnet-ips-exhausted',
  summary: 'A subnet has no free address for a new node.',
  confirm: 'aws ec2 describe-subnets shows an AvailableIpAddressCount near zero.',
  example:
    "with fleet error(s), InsufficientFreeAddressesInSubnet: There are not enough free addresses in subnet 'subnet-0123abcd' to satisfy the requested number of instances.",
  severity: 'critical',
  // Karpenter moves to another subnet or zone if it can.
  grace: minutes(5),
  graceOfHarm: minutes(3),
  subject: 'subnet addresses',
  groupBy: 'subnet',
  fields: ['subnet'],
  signatures: [{ phrase: 'InsufficientFreeAddressesInSubnet' }],
  details: [/(?<subnet>subnet-[0-9a-z]{8,17})/],
  shownBy: ['events'],
  onDemand: () => true,
  refutedBy: launchedSince,
  mootBy: noPodWaiting,
  confirmedBy: podsWaiting,

  describe: (fields, context) => ({
    title: `${fields.subnet ? `Subnet ${fields.subnet[0]}` : 'A subnet'} has no free IP addresses`,
    cause: 'Nodes, and the addresses that the VPC CNI reserves for their pods, have filled it.',
    impact: 'No node launches there, so pods tied to its zone wait.',
    remedy: [
      safe(
        'See how many addresses are left.',
        aws(
          context,
        )`ec2 describe-subnets ${[...(fields.subnet ? ['--subnet-ids', ...fields.subnet] : []), '--query', 'Subnets[].[SubnetId,AvailabilityZone,AvailableIpAddressCount]']} --output text`,
      ),
      disruptive(
        `Add a subnet in that zone, from a secondary CIDR if needed, that matches the EC2NodeClass's selector${selectorsOf(classesOf(fields, context), 'subnetSelectorTerms')}.`,
      ),
    ],
    avoid: ['Do not take the full subnet out of the selector in one go: every node in it drifts and is replaced.'],
    verify: checkLaunches(context, fields.nodePool),
  }),
});
