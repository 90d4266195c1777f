/** EC2 for Karpenter. moto's fleets never fail for want of capacity, and its dry runs check no permission. */
import { randomBytes, randomUUID } from 'node:crypto';
import { iso, seconds } from '../../../shared/base/time.ts';
import { ACCOUNT, REGION } from '../../support/servers/aws.ts';
import * as catalog from './catalog.ts';
import { AwsError } from './protocols.ts';

const PENDING_FOR = seconds(10);
const SHUTTING_DOWN_FOR = seconds(30);

const newId = (prefix) => `${prefix}-0${randomBytes(8).toString('hex')}`;
const tagsOf = (list = []) => Object.fromEntries(list.map(({ Key, Value }) => [Key, Value]));
const tagsFor = (type, specifications = []) => tagsOf(specifications.find((one) => one.ResourceType === type)?.Tag);

export function stateOf({ launchedAt, terminatedAt = Number.POSITIVE_INFINITY }, now = Date.now()) {
  if (now >= terminatedAt) return now < terminatedAt + SHUTTING_DOWN_FOR ? 'shutting-down' : 'terminated';
  return now < launchedAt + PENDING_FOR ? 'pending' : 'running';
}

function valuesFor(name, { tagSet = [], ...resource }) {
  if (name === 'tag-key') return tagSet.map(({ key }) => key);
  if (name.startsWith('tag:')) return tagSet.filter(({ key }) => `tag:${key}` === name).map(({ value }) => value);
  const fields = {
    'image-id': resource.imageId,
    state: resource.imageState,
    'instance-id': resource.instanceId,
    'instance-state-name': resource.instanceState?.name,
  };
  if (!(name in fields)) throw new Error(`The lab's EC2 has no filter named ${name}.`);
  return [fields[name]];
}

const filtered = (resources, { Filter = [] }) =>
  resources.filter((resource) =>
    Filter.every(({ Name, Value }) => valuesFor(Name, resource).some((value) => Value.includes(value))),
  );

const describeInstance = (instance) => ({
  instanceId: instance.id,
  imageId: instance.imageId,
  instanceType: instance.type,
  instanceState: { name: stateOf(instance) },
  instanceLifecycle: instance.spot ? 'spot' : undefined,
  spotInstanceRequestId: instance.spot ? `sir-${instance.id.slice(-8)}` : undefined,
  launchTime: iso(instance.launchedAt),
  architecture: 'x86_64',
  privateDnsName: instance.hostname,
  placement: { availabilityZone: instance.subnet.availabilityZone, tenancy: 'default' },
  subnetId: instance.subnet.subnetId,
  groupSet: [{ groupId: catalog.SECURITY_GROUP.groupId }],
  tagSet: catalog.tagSet(instance.tags),
});

const describeTemplate = ({ id, name, tags }) => ({
  launchTemplateId: id,
  launchTemplateName: name,
  tagSet: catalog.tagSet(tags),
});

function noCapacity({ InstanceType: type, AvailabilityZone: zone }, spot) {
  const others = catalog.SUBNETS.map(({ availabilityZone }) => availabilityZone).filter((other) => other !== zone);
  return new AwsError(
    'InsufficientInstanceCapacity',
    spot
      ? 'There is no Spot capacity available that matches your request.'
      : `We currently do not have sufficient ${type} capacity in the Availability Zone you requested (${zone}). Our system will be working on provisioning additional capacity. You can currently get ${type} capacity by not specifying an Availability Zone in your request or choosing ${others.join(', ')}.`,
  );
}

const overQuota = (limit) =>
  new AwsError(
    'VcpuLimitExceeded',
    `You have requested more vCPU capacity than your current vCPU limit of ${limit} allows for the instance bucket that the specified instance type belongs to. Please visit http://aws.amazon.com/contact-us/ec2-request to request an adjustment to this limit.`,
  );

const echo = ({ template, override }) => ({
  launchTemplateSpecification: { launchTemplateId: template.id, version: '1' },
  overrides: {
    instanceType: override.InstanceType,
    subnetId: override.SubnetId,
    availabilityZone: override.AvailabilityZone,
    imageId: override.ImageId,
  },
});

export function createEc2(permissions) {
  const instances = new Map();
  const templates = new Map();
  const ec2 = {
    instances,
    /** The instance types, or a capacity type such as `spot`, of which EC2 has none left. */
    soldOut: new Set(),
    vcpuQuota: Number.POSITIVE_INFINITY,
    /** If set, how long a new instance lives before EC2 terminates it. */
    lifetime: undefined,
    running: () => [...instances.values()].filter((instance) => ['pending', 'running'].includes(stateOf(instance))),
    vcpusInUse: () => ec2.running().reduce((sum, { type }) => sum + catalog.INSTANCE_TYPES[type].cpus, 0),
    terminate(id) {
      const instance = instanceWith(id);
      instance.terminatedAt = Math.min(instance.terminatedAt ?? Date.now(), Date.now());
    },
    answer(action, input) {
      if (!operations[action]) throw new Error(`The lab's EC2 does not answer ${action}.`);
      const refusal = action === 'RunInstances' && passRoleRefusal();
      if (refusal) throw refusal;
      if (input.DryRun === 'true')
        throw new AwsError('DryRunOperation', 'Request would have succeeded, but DryRun flag is set.', 412);
      return operations[action](input);
    },
  };

  const passRoleRefusal = () =>
    permissions.refusal('ec2', 'iam:PassRole', `arn:aws:iam::${ACCOUNT}:role/${catalog.NODE_ROLE}`);

  function instanceWith(id) {
    if (!instances.has(id)) throw new AwsError('InvalidInstanceID.NotFound', `The instance ID '${id}' does not exist`);
    return instances.get(id);
  }

  function templateWith({ LaunchTemplateName: name, LaunchTemplateId: id }) {
    const template = templates.get(name) ?? [...templates.values()].find((one) => one.id === id);
    if (template) return template;
    throw new AwsError(
      'InvalidLaunchTemplateName.NotFoundException',
      'At least one of the launch templates specified in the request does not exist.',
    );
  }

  function obstacleTo(override, lifecycle) {
    if (ec2.soldOut.has(lifecycle) || ec2.soldOut.has(override.InstanceType))
      return noCapacity(override, lifecycle === 'spot');
    const needed = ec2.vcpusInUse() + catalog.INSTANCE_TYPES[override.InstanceType].cpus;
    return needed > ec2.vcpuQuota ? overQuota(ec2.vcpuQuota) : passRoleRefusal();
  }

  function launch({ template, override }, lifecycle, tags) {
    const [id, launchedAt, number] = [newId('i'), Date.now(), instances.size + 10];
    instances.set(id, {
      id,
      tags,
      launchedAt,
      terminatedAt: ec2.lifetime && launchedAt + ec2.lifetime,
      type: override.InstanceType,
      spot: lifecycle === 'spot',
      imageId: override.ImageId ?? template.imageId,
      subnet: catalog.SUBNETS.find(({ subnetId }) => subnetId === override.SubnetId),
      address: `198.51.100.${number}`,
      hostname: `ip-198-51-100-${number}.${REGION}.compute.internal`,
      userData: template.userData,
    });
    return id;
  }

  /** A fleet of type `instant` launches the cheapest override that works, and reports each one that it passed over. */
  function createFleet({ LaunchTemplateConfigs, TargetCapacitySpecification: target, TagSpecification }) {
    const lifecycle = target.DefaultTargetCapacityType;
    const priceOf = ({ override }) => catalog.INSTANCE_TYPES[override.InstanceType].price;
    const choices = LaunchTemplateConfigs.flatMap(({ LaunchTemplateSpecification, Overrides }) =>
      Overrides.map((override) => ({ template: templateWith(LaunchTemplateSpecification), override })),
    ).sort((a, b) => priceOf(a) - priceOf(b));

    const fleet = { fleetId: `fleet-${randomUUID()}`, errorSet: [], fleetInstanceSet: [] };
    let wanted = Number(target.TotalTargetCapacity);
    while (wanted > 0 && choices.length > 0) {
      const [choice] = choices;
      const outcome = { launchTemplateAndOverrides: echo(choice), lifecycle };
      const obstacle = obstacleTo(choice.override, lifecycle);
      if (obstacle) {
        fleet.errorSet.push({ ...outcome, errorCode: obstacle.code, errorMessage: obstacle.message });
        choices.shift();
      } else {
        const id = launch(choice, lifecycle, tagsFor('instance', TagSpecification));
        fleet.fleetInstanceSet.push({ ...outcome, instanceIds: [id], instanceType: choice.override.InstanceType });
        wanted--;
      }
    }
    return fleet;
  }

  const operations = {
    DescribeInstanceTypes: () => ({ instanceTypeSet: catalog.instanceTypeSet }),
    DescribeInstanceTypeOfferings: (input) => ({ instanceTypeOfferingSet: catalog.offerings(input.LocationType) }),
    DescribeSpotPriceHistory: () => ({ spotPriceHistorySet: catalog.spotPrices() }),
    DescribeSubnets: (input) => ({ subnetSet: filtered(catalog.SUBNETS, input) }),
    DescribeSecurityGroups: (input) => ({ securityGroupInfo: filtered([catalog.SECURITY_GROUP], input) }),
    DescribeImages: (input) => ({ imagesSet: filtered(catalog.IMAGES, input) }),
    DescribeInstanceStatus: () => ({ instanceStatusSet: [] }),

    CreateLaunchTemplate({ LaunchTemplateName: name, LaunchTemplateData: data, TagSpecification }) {
      const userData = Buffer.from(data.UserData, 'base64').toString();
      const tags = tagsFor('launch-template', TagSpecification);
      templates.set(name, { id: newId('lt'), name, tags, userData, imageId: data.ImageId });
      return { launchTemplate: describeTemplate(templates.get(name)) };
    },
    DescribeLaunchTemplates(input) {
      const named = input.LaunchTemplateName?.map((LaunchTemplateName) => templateWith({ LaunchTemplateName }));
      return { launchTemplates: filtered((named ?? [...templates.values()]).map(describeTemplate), input) };
    },
    DeleteLaunchTemplate(input) {
      const template = templateWith(input);
      templates.delete(template.name);
      return { launchTemplate: describeTemplate(template) };
    },

    CreateFleet: createFleet,
    RunInstances() {
      throw new Error('Karpenter calls RunInstances only as a dry run.');
    },
    DescribeInstances(input) {
      const named = input.InstanceId?.map(instanceWith) ?? [...instances.values()];
      return { reservationSet: filtered(named.map(describeInstance), input).map((one) => ({ instancesSet: [one] })) };
    },
    TerminateInstances: ({ InstanceId }) => ({
      instancesSet: InstanceId.map((instanceId) => {
        const previousState = { name: stateOf(instanceWith(instanceId)) };
        ec2.terminate(instanceId);
        return { instanceId, previousState, currentState: { name: stateOf(instanceWith(instanceId)) } };
      }),
    }),
    CreateTags({ ResourceId, Tag }) {
      for (const id of ResourceId) Object.assign(instanceWith(id).tags, tagsOf(Tag));
      return { return: true };
    },
  };
  return ec2;
}
