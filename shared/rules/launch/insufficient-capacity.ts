import { listed } from '../../text.ts';
import { minutes } from '../../time.ts';
import { defineErrorRule } from '../error-rule.ts';
import { anyOf, launchedSince, noPodWaiting, podsWaiting } from '../proofs.ts';
import { called, change, checkLaunches } from '../remedy/objects.ts';

export const insufficientCapacity = defineErrorRule({
  id: 'insufficient-capacity',
  summary: 'EC2 has no capacity for any instance type and zone that a NodePool allows.',
  confirm: 'Pods are still Pending, and no NodeClaim of that NodePool has launched since.',
  example:
    'creating instance, insufficient capacity, with fleet error(s), InsufficientInstanceCapacity: We currently do not have sufficient g5.xlarge capacity in the Availability Zone you requested (us-west-2a).',
  severity: 'warning',
  // Karpenter skips the offering for three minutes, and tries others.
  grace: minutes(15),
  subject: 'capacity',
  per: 'nodePool',
  signatures: [
    { phrase: 'InsufficientInstanceCapacity' },
    { phrase: 'UnfulfillableCapacity' },
    { phrase: 'ReservationCapacityExceeded' },
    { phrase: 'all requested instance types were unavailable' },
    { phrase: 'no capacity offerings are currently available' },
    { phrase: 'too few instances returned' },
    { phrase: 'insufficient capacity' },
  ],
  details: [
    /sufficient (?<instanceType>[a-z0-9-]{1,20}\.[a-z0-9-]{1,20}) capacity/,
    /Zone you requested \((?<zone>[a-z0-9-]{1,40})\)/,
  ],
  shownBy: ['nodeClaims'],
  refutedBy: anyOf(launchedSince, noPodWaiting),
  confirmedBy: podsWaiting,

  describe: ({ nodePool, instanceType, zone }, scene) => ({
    title: `EC2 has no capacity for ${called('NodePool', nodePool)}`,
    cause: `Everything that it allows is sold out${instanceType ? `, such as ${listed(instanceType, 3)}` : ''}${zone ? ` in ${listed(zone, 3)}` : ''}.`,
    impact: 'Its pods wait until capacity returns.',
    remedy: [
      change(
        scene,
        'nodePools',
        nodePool,
        'allow more instance types and sizes, more zones, and on-demand beside spot.',
      ),
    ],
    verify: checkLaunches(scene, nodePool),
  }),
});
