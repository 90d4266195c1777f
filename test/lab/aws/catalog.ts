/** What the region offers and the account already has: instance types, prices, images and a network. */
import { iso } from '../../../shared/base/time.ts';
import { ACCOUNT, REGION } from '../../support/servers/aws.ts';

export const CLUSTER = 'lab';
export const DISCOVERY = { 'karpenter.sh/discovery': CLUSTER };
export const IMAGE_ID = 'ami-0a1b2c3d4e5f60718';
export const CONTROLLER_ROLE = `arn:aws:iam::${ACCOUNT}:role/KarpenterControllerRole-${CLUSTER}`;
export const NODE_ROLE = `KarpenterNodeRole-${CLUSTER}`;

export const INSTANCE_TYPES = {
  'c5.large': { cpus: 2, gibibytes: 4, interfaces: 3, addresses: 10, price: 0.085 },
  'c5.xlarge': { cpus: 4, gibibytes: 8, interfaces: 4, addresses: 15, price: 0.17 },
  'm5.large': { cpus: 2, gibibytes: 8, interfaces: 3, addresses: 10, price: 0.096 },
  'm5.xlarge': { cpus: 4, gibibytes: 16, interfaces: 4, addresses: 15, price: 0.192 },
  'r5.large': { cpus: 2, gibibytes: 16, interfaces: 3, addresses: 10, price: 0.126 },
  'r5.xlarge': { cpus: 4, gibibytes: 32, interfaces: 4, addresses: 15, price: 0.252 },
};
const SPOT_SHARE = 0.4;

export const tagSet = (tags) => Object.entries(tags).map(([key, value]) => ({ key, value }));

export const SUBNETS = ['a', 'b', 'c'].map((letter, index) => ({
  subnetId: `subnet-0${letter.repeat(16)}`,
  vpcId: 'vpc-0123456789abcdef0',
  availabilityZone: REGION + letter,
  availabilityZoneId: `usw2-az${index + 1}`,
  availableIpAddressCount: 4000,
  mapPublicIpOnLaunch: false,
  tagSet: tagSet(DISCOVERY),
}));

export const SECURITY_GROUP = { groupId: 'sg-0123456789abcdef0', groupName: 'nodes', tagSet: tagSet(DISCOVERY) };

const image = (imageId, architecture, variant) => ({
  imageId,
  architecture,
  name: `amazon-eks-node-${architecture}-${variant}`,
  imageState: 'available',
  creationDate: '2026-11-01T00:00:00.000Z',
});

export const IMAGES = [
  image(IMAGE_ID, 'x86_64', 'standard'),
  image('ami-0b2c3d4e5f6071829', 'arm64', 'standard'),
  image('ami-0c3d4e5f60718293a', 'x86_64', 'nvidia'),
  image('ami-0d4e5f60718293a4b', 'arm64', 'nvidia'),
  image('ami-0e5f60718293a4b5c', 'x86_64', 'neuron'),
];

/** The image that one of EKS's public parameters names. AL2 calls its NVIDIA variant `gpu`. */
export function imageAt(parameter) {
  const architecture = parameter.includes('arm64') ? 'arm64' : 'x86_64';
  const [variant = 'standard'] = /nvidia|neuron/.exec(parameter.replace('-gpu', '-nvidia')) ?? [];
  return IMAGES.find(({ name }) => name.endsWith(`-${architecture}-${variant}`));
}

export const instanceTypeSet = Object.entries(INSTANCE_TYPES).map(([instanceType, type]) => ({
  instanceType,
  bareMetal: false,
  hypervisor: 'nitro',
  supportedUsageClasses: ['on-demand', 'spot'],
  supportedVirtualizationTypes: ['hvm'],
  processorInfo: { supportedArchitectures: ['x86_64'], manufacturer: 'Intel', sustainedClockSpeedInGhz: 3.1 },
  vCpuInfo: { defaultVCpus: type.cpus },
  memoryInfo: { sizeInMiB: type.gibibytes * 1024 },
  networkInfo: {
    maximumNetworkInterfaces: type.interfaces,
    ipv4AddressesPerInterface: type.addresses,
    defaultNetworkCardIndex: 0,
    networkCards: [{ networkCardIndex: 0, maximumNetworkInterfaces: type.interfaces }],
    encryptionInTransitSupported: false,
  },
}));

const inEveryZone = (describe) =>
  Object.keys(INSTANCE_TYPES).flatMap((instanceType) => SUBNETS.map((subnet) => describe(instanceType, subnet)));

export const offerings = (locationType) =>
  inEveryZone((instanceType, { availabilityZone, availabilityZoneId }) => ({
    instanceType,
    locationType,
    location: locationType === 'availability-zone-id' ? availabilityZoneId : availabilityZone,
  }));

export const spotPrices = () =>
  inEveryZone((instanceType, { availabilityZone }) => ({
    instanceType,
    availabilityZone,
    productDescription: 'Linux/UNIX',
    spotPrice: (INSTANCE_TYPES[instanceType].price * SPOT_SHARE).toFixed(4),
    timestamp: iso(Date.now()),
  }));

/** The Pricing API gives each product as a string of JSON. */
export const priceList = Object.entries(INSTANCE_TYPES).map(([instanceType, { price }]) =>
  JSON.stringify({
    product: { attributes: { instanceType } },
    terms: { OnDemand: { term: { priceDimensions: { hourly: { pricePerUnit: { USD: String(price) } } } } } },
  }),
);
