import {
  claim,
  clusterWith,
  condition,
  event,
  joined,
  nodeClass,
  pendingPod,
  pool,
  unreadyPool,
} from '../../support/cluster.ts';
import {
  classErrors,
  fleetError,
  HALF_AN_HOUR,
  launchErrors,
  linesAt,
  refusedFleet,
  repeated,
} from '../../support/log-lines.ts';
import { FLUX } from '../../support/objects.ts';
import { testRule } from '../../support/rule-tester.ts';

const soldOut = launchErrors(
  fleetError(
    'InsufficientInstanceCapacity: We currently do not have sufficient p5.48xlarge capacity in the Availability Zone you requested (us-west-2b).',
  ),
);
const notLaunched = (reason, message) => claim('general-x2m8q', [condition('Launched', 'Unknown', reason, message, 8)]);
const brokenClass = (type, reason, message) => [
  nodeClass('default', { failing: [condition(type, 'False', reason, message)] }),
  unreadyPool('general'),
];

testRule('insufficient-capacity', {
  finds: {
    'the NodePool, type and zone, while pods wait': {
      objects: clusterWith(pendingPod()),
      log: soldOut,
      says: ['NodePool general', 'p5.48xlarge', 'us-west-2b'],
    },
    'where Flux keeps the NodePool': {
      objects: clusterWith(pendingPod(), pool('general', FLUX)),
      log: soldOut,
      says: ['Flux reverts'],
      neverRuns: ['edit'],
    },
    'nothing to fire in its first minutes': {
      objects: clusterWith(pendingPod()),
      log: soldOut.slice(-3),
      status: 'pending',
    },
    'a type that the zone does not offer, which waiting does not mend': {
      objects: clusterWith(pendingPod()),
      log: launchErrors(fleetError('Unsupported: Your requested instance type is not supported in us-west-2d')),
      says: ['does not offer'],
      neverSays: ['sold out'],
    },
    'a full placement group': {
      objects: clusterWith(pendingPod()),
      log: launchErrors(
        fleetError(
          "InsufficientInstanceCapacity: You've reached the limit of instances in this spread placement group",
        ),
      ),
      says: ['seven running instances'],
      neverSays: ['sold out'],
    },
    'too few types for minValues': {
      objects: clusterWith(pendingPod()),
      log: launchErrors('insufficient capacity, truncating instance types, minValues requirement is not met'),
      says: ['lower minValues'],
      neverSays: ['sold out'],
    },
  },
  spares: {
    'a NodePool that has launched since': { objects: clusterWith(pendingPod(), joined(0)), log: soldOut },
    'a cluster in which no pod waits': { objects: clusterWith(), log: soldOut },
    "a DaemonSet's pod, and one for a node group": {
      objects: clusterWith(
        {
          ...pendingPod(),
          metadata: { name: 'agent', namespace: 'apps', ownerReferences: [{ kind: 'DaemonSet', name: 'agent' }] },
        },
        pendingPod('dns-0', { 'eks.amazonaws.com/nodegroup': 'system' }),
      ),
      log: soldOut,
    },
    'a fleet that failed for another reason': {
      objects: clusterWith(pendingPod()),
      log: launchErrors('creating instance, InternalError: try again (aws-error-code=UnfulfillableCapacity)'),
    },
  },
});

testRule('ec2-quota-exceeded', {
  finds: {
    'the limit, under the capacity wording': {
      objects: clusterWith(pendingPod()),
      log: launchErrors(fleetError('VcpuLimitExceeded: more than your current vCPU limit of 32 allows')),
      says: ['32 on-demand vCPUs'],
    },
    'the spot quota, with no log': { objects: clusterWith(notLaunched('SpotQuotaExceeded')), says: ['spot vCPUs'] },
  },
  spares: { 'plain lack of capacity': { objects: clusterWith(pendingPod()), log: soldOut } },
});

const full = launchErrors(
  fleetError(
    "InsufficientFreeAddressesInSubnet: There are not enough free addresses in subnet 'subnet-0123456789abcdef0'",
  ),
);

testRule('subnet-ips-exhausted', {
  finds: {
    'the subnet, as one finding with the vaguer condition': {
      objects: clusterWith(notLaunched('InsufficientFreeAddressesInSubnet')),
      log: full,
      says: ['karpenter.sh/discovery=prod'],
      runs: ['--subnet-ids subnet-0123456789abcdef0'],
    },
  },
  spares: { 'a NodePool that moved to another subnet': { objects: clusterWith(joined(0)), log: full } },
});

testRule('no-subnets', {
  finds: {
    'the class and its selector, with no log': {
      objects: clusterWith(...brokenClass('SubnetsReady', 'SubnetsNotFound')),
      severity: 'critical',
      says: ['EC2NodeClass default', 'karpenter.sh/discovery=prod'],
    },
  },
  spares: { 'a class that has its subnets now': { objects: clusterWith(), log: launchErrors('no subnets found') } },
});

testRule('no-security-groups', {
  finds: {
    'a class that no NodePool uses, as a warning': {
      objects: clusterWith(
        nodeClass('spare', { failing: [condition('SecurityGroupsReady', 'False', 'SecurityGroupsNotFound')] }),
      ),
      severity: 'warning',
    },
    'the error of an old release': {
      log: repeated('no security groups exist given constraints'),
      confidence: 'suspected',
    },
  },
  spares: {
    'a class that has them now': {
      objects: clusterWith(),
      log: classErrors('no security groups are present in the status'),
    },
  },
});

const noAlias = classErrors('getting amis, failed to discover any AMIs for alias (alias=al2023@v20240101)');

testRule('ami-unresolved', {
  finds: {
    'the alias, though AMIsReady stays true': {
      objects: clusterWith(),
      log: noAlias,
      confidence: 'suspected',
      says: ['al2023@v20240101'],
    },
    'the end of AL2': {
      objects: clusterWith(
        ...brokenClass('AMIsReady', 'UnsupportedAlias', 'AL2 aliases are no longer supported on EKS 1.33+'),
      ),
      says: ['al2023'],
    },
  },
  spares: {
    'a class that has become ready since': {
      objects: clusterWith(nodeClass('default', { readyFor: 0 })),
      log: noAlias,
    },
  },
});

const noProfile = launchErrors(
  refusedFleet(
    'InvalidParameterValue: Value (prod_17) for parameter iamInstanceProfile.name is invalid. Invalid IAM Instance Profile name',
  ),
);

testRule('instance-profile-invalid', {
  finds: {
    'the profile': { log: noProfile, confidence: 'suspected', runs: ['--instance-profile-name prod_17'] },
    'the quota': {
      log: classErrors('LimitExceeded: Cannot exceed quota for InstanceProfilesPerAccount: 1000'),
      confidence: 'suspected',
      says: ['quota'],
    },
  },
  spares: { 'a new profile that EC2 has since learnt of': { objects: clusterWith(joined(0)), log: noProfile } },
});

testRule('launch-config-invalid', {
  finds: {
    'the field, under the word authorization': {
      log: classErrors(
        'validating ec2:RunInstances authorization, api error InvalidBlockDeviceMapping: Volume of size 2GB is smaller than snapshot',
      ),
      confidence: 'suspected',
      says: ['correct blockDeviceMappings', 'Volume of size 2GB'],
    },
    'two VPCs, with no log': { objects: clusterWith(notLaunched('SecurityGroupSubnetVPCMismatch')), says: ['one VPC'] },
  },
  spares: {
    'an invalid parameter of another call': {
      objects: clusterWith(),
      log: repeated('describing capacity reservations, InvalidParameterValue: bad filter'),
    },
  },
});

const NO_TEMPLATE = 'InvalidLaunchTemplateName.NotFoundException: The specified launch template does not exist.';

testRule('launch-template-missing', {
  finds: {
    'launches that keep failing': { log: launchErrors(`creating fleet, ${NO_TEMPLATE}`), confidence: 'suspected' },
  },
  spares: {
    'the same code on a delete': {
      objects: clusterWith(),
      log: repeated(`failed to delete launch template, ${NO_TEMPLATE}`),
    },
  },
});

const about = (level) => ({
  level,
  NodeClaim: { name: 'general-x2m8q' },
  'provider-id': 'aws:///us-west-2a/i-0123456789abcdef0',
});
const collected = (minutes) =>
  linesAt(minutes, 'garbage collecting nodeclaim with no cloudprovider representation', about('DEBUG'));

const terminated = (minutes, fields) =>
  linesAt(minutes, 'initiating delete from interruption message', {
    level: 'INFO',
    messageKind: 'instance_terminated',
    NodeClaim: { name: 'general-x2m8q' },
    ...fields,
  });

testRule('instance-vanished', {
  finds: {
    'one after another, and not the node role': {
      log: [...terminated([7, 4, 1]), ...linesAt([7, 4, 1], 'deleted nodeclaim', about('INFO'))],
      confidence: 'suspected',
      says: ['KMS'],
      runs: ['Name=tag:karpenter.sh/nodepool,Values=general'],
    },
    'nothing to fire in three at one moment': {
      log: terminated([3, 3, 3]),
      confidence: 'suspected',
      status: 'pending',
    },
  },
  spares: {
    'a NodePool whose nodes join': { objects: clusterWith(joined(0)), log: terminated([7, 4, 1]) },
    'instances that had become nodes': { log: terminated([7, 4, 1], { Node: { name: 'ip-192-0-2-1' } }) },
    'reclaimed spot nodes at debug level': { objects: clusterWith(), log: collected([7, 4, 1]) },
  },
});

const waiting = (minutes, name = 'general-x2m8q') =>
  claim(name, [
    condition('Launched', 'True', 'Launched', '', minutes),
    condition('Registered', 'Unknown', 'NodeNotFound', 'Node not registered with cluster', minutes),
    condition('Initialized', 'Unknown', 'AwaitingReconciliation', 'object is awaiting reconciliation', minutes),
  ]);
const registration = (status, reason, minutes, message) => ({
  ...pool(),
  status: {
    conditions: [condition('Ready', 'True'), condition('NodeRegistrationHealthy', status, reason, message, minutes)],
  },
});

testRule('node-registration-timeout', {
  finds: {
    'it though a node joined just before the fault began': { objects: clusterWith(waiting(15), joined(17)) },
    'nothing to fire in one node that still has time': { objects: clusterWith(waiting(12)), status: 'pending' },
    'two NodeClaims with no node, with no log': {
      objects: clusterWith(waiting(12), waiting(11, 'general-k9w4z')),
      says: ['node-role'],
      runs: ['get-console-output --instance-id i-0abc1234'],
    },
    'it at the default log level': {
      log: linesAt([31, 16, 1], 'deleted nodeclaim', about('INFO')),
      confidence: 'suspected',
    },
    "the NodePool's own verdict": {
      objects: clusterWith(registration('False', 'RegistrationFailed', 5)),
      confidence: 'suspected',
    },
  },
  spares: {
    'that verdict, once a node has joined': {
      objects: clusterWith(registration('False', 'RegistrationFailed', 5), joined(2)),
    },
    'that verdict in a NodePool that has been idle since': {
      objects: clusterWith(registration('False', 'RegistrationFailed', 4000)),
    },
    'a node that is still booting': { objects: clusterWith(waiting(2)) },
    'one slow node in a NodePool whose others join': { objects: clusterWith(waiting(12), joined(3)) },
    'the deletion of NodeClaims that had nodes': {
      objects: clusterWith(),
      log: linesAt([31, 16, 1], 'deleted nodeclaim', { ...about('INFO'), Node: { name: 'ip-192-0-2-1' } }),
    },
  },
});

const untainted = launchErrors('missing required startup taint, karpenter.sh/unregistered');

testRule('unregistered-taint-missing', {
  finds: {
    'nodes that early 1.x refuses': {
      log: untainted,
      confidence: 'suspected',
      severity: 'critical',
      says: ['--register-with-taints'],
    },
    'the event of later releases, as a warning': {
      objects: clusterWith(event(joined(300), 'UnregisteredTaintMissing', 'Missing karpenter.sh/unregistered taint')),
      confidence: 'suspected',
      severity: 'warning',
    },
  },
  spares: { 'a NodePool whose nodes have since registered': { objects: clusterWith(joined(0)), log: untainted } },
});

const ignored = linesAt(HALF_AN_HOUR, 'ignoring nodepool, not ready', { NodePool: { name: 'general' } });

testRule('nodeclass-not-ready', {
  finds: {
    'a class that does not exist': {
      objects: clusterWith(
        pool('gpu', { nodeClass: 'gone', failing: [condition('NodeClassReady', 'False', 'NodeClassNotFound')] }),
      ),
      severity: 'warning',
      says: ['EC2NodeClass gone does not exist'],
    },
    'the condition that no other rule knows': {
      objects: clusterWith(...brokenClass('WidgetsReady', 'WidgetsNotFound')),
      log: ignored,
      severity: 'critical',
      says: ['WidgetsNotFound'],
    },
  },
  spares: {
    'a NodePool that is ready again': { objects: clusterWith(), log: ignored },
    'a NodePool that has not launched a node yet': {
      objects: clusterWith(registration('Unknown', 'AwaitingReconciliation', 600, 'object is awaiting reconciliation')),
    },
    'a NodeClaim that has not registered yet': { objects: clusterWith(waiting(8)) },
  },
});
