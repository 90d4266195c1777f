/** What the CloudFormation template of each release, from 0.32 on, allows the controller's role. */
import { within } from './releases.ts';

/** The names that a statement is limited to. */
export interface Scope {
  partition: string;
  region: string;
  account: string;
  cluster: string;
  nodeRole: string;
  queue: string;
}

type Tests = Record<string, string | string[]>;

export interface Statement {
  Sid: string;
  Action: string[];
  Resource: string[];
  Condition?: Record<string, Tests>;
}

export const templateOf = (version: string): string =>
  `https://raw.githubusercontent.com/aws/karpenter-provider-aws/v${version}/website/content/en/preview/getting-started/getting-started-with-karpenter/cloudformation.yaml`;

/** Undefined for the alpha releases, which tag their resources otherwise. */
export function controllerPolicy(version: string, scope: Scope): Statement[] | undefined {
  if (within(version, '<0.32.0')) return undefined;
  const during: During = (range, ...items) => (within(version, range) ? items : []);
  return [launching, identity, reading].flatMap((part) => part(scope, during));
}

/** The items, if the release is in the range. */
type During = <T>(range: string, ...items: T[]) => T[];

type Side = 'Request' | 'Resource';

/** Karpenter tags what it makes with the cluster's name. Since 1.0 a request must carry the name in two tags. */
const clusterTags = (side: Side, { cluster }: Scope, during: During): Tests => ({
  [`aws:${side}Tag/kubernetes.io/cluster/${cluster}`]: 'owned',
  ...(side === 'Request' && Object.fromEntries(during('>=1.0.0', ['aws:RequestTag/eks:eks-cluster-name', cluster]))),
});

function launching(scope: Scope, during: During): Statement[] {
  const { partition, region, cluster } = scope;
  const arns = (...types: string[]): string[] =>
    types.map((type) => `arn:${partition}:ec2:${region}:${['image', 'snapshot'].includes(type) ? '' : '*'}:${type}/*`);
  const tagged = (side: Side, more: Tests = {}): Record<string, Tests> => ({
    StringEquals: { ...clusterTags(side, scope, during), ...more },
    StringLike: { [`aws:${side}Tag/karpenter.sh/nodepool`]: '*' },
  });
  const launch = ['ec2:RunInstances', 'ec2:CreateFleet'];
  const used = ['image', 'snapshot', 'security-group', 'subnet'];
  const made = [
    'fleet',
    'instance',
    'volume',
    'network-interface',
    'launch-template',
    ...during('>=0.33.0', 'spot-instances-request'),
  ];

  return [
    ...during('<0.34.0', {
      Sid: 'AllowScopedEC2InstanceActions',
      Action: launch,
      Resource: arns(...used, 'launch-template', ...during('<0.33.0', 'spot-instances-request')),
    }),
    ...during<Statement>(
      '>=0.34.0',
      {
        Sid: 'AllowScopedEC2InstanceAccessActions',
        Action: launch,
        Resource: arns(...used, ...during('>=1.3.0', 'capacity-reservation'), ...during('>=1.11.0', 'placement-group')),
      },
      {
        Sid: 'AllowScopedEC2LaunchTemplateAccessActions',
        Action: launch,
        Resource: arns('launch-template'),
        Condition: tagged('Resource'),
      },
    ),
    {
      Sid: 'AllowScopedEC2InstanceActionsWithTags',
      Action: [...launch, 'ec2:CreateLaunchTemplate'],
      Resource: arns(...made, ...during('1.3 - 1.8', 'capacity-reservation')),
      Condition: tagged('Request'),
    },
    {
      Sid: 'AllowScopedResourceCreationTagging',
      Action: ['ec2:CreateTags'],
      Resource: arns(...made),
      Condition: tagged('Request', { 'ec2:CreateAction': ['RunInstances', 'CreateFleet', 'CreateLaunchTemplate'] }),
    },
    {
      Sid: 'AllowScopedResourceTagging',
      Action: ['ec2:CreateTags'],
      Resource: arns('instance'),
      Condition: {
        ...tagged('Resource'),
        ...during('>=1.0.0', { StringEqualsIfExists: { 'aws:RequestTag/eks:eks-cluster-name': cluster } })[0],
        'ForAllValues:StringEquals': {
          'aws:TagKeys': [...during('>=1.0.0', 'eks:eks-cluster-name'), 'karpenter.sh/nodeclaim', 'Name'],
        },
      },
    },
    {
      Sid: 'AllowScopedDeletion',
      Action: ['ec2:TerminateInstances', 'ec2:DeleteLaunchTemplate'],
      Resource: arns('instance', 'launch-template'),
      Condition: tagged('Resource'),
    },
  ];
}

function identity(scope: Scope, during: During): Statement[] {
  const { partition, region, account, nodeRole } = scope;
  const [profiles = '*'] = during('>=1.0.0', `arn:${partition}:iam::${account}:instance-profile/*`);
  const onProfiles = (Sid: string, verbs: string[], ...sides: Side[]): Statement => ({
    Sid,
    Action: verbs.map((verb) => `iam:${verb}InstanceProfile`),
    Resource: [profiles],
    Condition: {
      StringEquals: Object.fromEntries(
        sides.flatMap((side) => [
          ...Object.entries(clusterTags(side, scope, during)),
          [`aws:${side}Tag/topology.kubernetes.io/region`, region],
        ]),
      ),
      StringLike: Object.fromEntries(sides.map((side) => [`aws:${side}Tag/karpenter.k8s.aws/ec2nodeclass`, '*'])),
    },
  });

  return [
    {
      Sid: 'AllowPassingInstanceRole',
      Action: ['iam:PassRole'],
      Resource: [`arn:${partition}:iam::${account}:role/${nodeRole}`],
      Condition: {
        StringEquals: { 'iam:PassedToService': ['ec2.amazonaws.com', ...during('>=1.1.0', 'ec2.amazonaws.com.cn')] },
      },
    },
    onProfiles('AllowScopedInstanceProfileCreationActions', ['Create'], 'Request'),
    onProfiles('AllowScopedInstanceProfileTagActions', ['Tag'], 'Resource', 'Request'),
    onProfiles('AllowScopedInstanceProfileActions', ['AddRoleTo', 'RemoveRoleFrom', 'Delete'], 'Resource'),
    { Sid: 'AllowInstanceProfileReadActions', Action: ['iam:GetInstanceProfile'], Resource: [profiles] },
    ...during('>=1.7.0', {
      Sid: 'AllowUnscopedInstanceProfileListAction',
      Action: ['iam:ListInstanceProfiles'],
      Resource: ['*'],
    }),
  ];
}

function reading({ partition, region, account, cluster, queue }: Scope, during: During): Statement[] {
  const clusterArn = `arn:${partition}:eks:${region}:${account}:cluster/${cluster}`;
  const described = [
    ...['Images', 'Instances', 'InstanceTypeOfferings', 'InstanceTypes', 'LaunchTemplates'],
    ...['SecurityGroups', 'SpotPriceHistory', 'Subnets'],
    ...during('<1.1.0', 'AvailabilityZones'),
    ...during('>=1.3.0', 'CapacityReservations'),
    ...during('>=1.11.0', 'PlacementGroups'),
    ...during('>=1.13.0', 'InstanceStatus'),
  ];
  const zonalShift = { Sid: 'AllowZonalShiftStatusReadOnly', Action: ['arc-zonal-shift:GetManagedResource'] };

  return [
    {
      Sid: 'AllowRegionalReadActions',
      Action: described.map((what) => `ec2:Describe${what}`),
      Resource: ['*'],
      Condition: { StringEquals: { 'aws:RequestedRegion': region } },
    },
    {
      Sid: 'AllowSSMReadActions',
      Action: ['ssm:GetParameter'],
      Resource: [`arn:${partition}:ssm:${region}::parameter/aws/service/*`],
    },
    { Sid: 'AllowPricingReadActions', Action: ['pricing:GetProducts'], Resource: ['*'] },
    { Sid: 'AllowAPIServerEndpointDiscovery', Action: ['eks:DescribeCluster'], Resource: [clusterArn] },
    {
      Sid: 'AllowInterruptionQueueActions',
      Action: [
        'sqs:DeleteMessage',
        'sqs:GetQueueUrl',
        'sqs:ReceiveMessage',
        ...during('<0.33.0', 'sqs:GetQueueAttributes'),
      ],
      Resource: [`arn:${partition}:sqs:${region}:${account}:${queue}`],
    },
    ...during(
      '1.12',
      { Sid: 'AllowUnscopedEC2DescribeInstanceStatus', Action: ['ec2:DescribeInstanceStatus'], Resource: ['*'] },
      { ...zonalShift, Resource: [clusterArn] },
    ),
    ...during('>=1.13.0', {
      ...zonalShift,
      Resource: ['*'],
      Condition: { StringEquals: { 'arc-zonal-shift:ResourceIdentifier': clusterArn } },
    }),
  ];
}
