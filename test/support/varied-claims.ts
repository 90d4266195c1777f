/** Healthy NodeClaims as Karpenter 1.x writes them, no two alike: a list of copies would compress to nothing. */
import { createHash } from 'node:crypto';
import { iso, minutes } from '../../shared/base/time.ts';
import { NOW } from './objects.ts';

const FAMILIES = ['c5', 'c6a', 'c6i', 'c7g', 'c7i', 'm5', 'm6a', 'm6i', 'm7g', 'm7i', 'r5', 'r6a', 'r6i', 'r7g'];
const SIZES = ['large', 'xlarge', '2xlarge', '4xlarge', '8xlarge', '12xlarge'];
const TYPES = FAMILIES.flatMap((family) => SIZES.map((size) => `${family}.${size}`));
const POOLS = ['general', 'batch', 'memory', 'spot-workers', 'ingress'];
const CONDITIONS = ['Launched', 'Registered', 'Initialized', 'Consolidatable', 'ConsistentStateFound', 'Ready'];

export function variedClaim(index) {
  const digest = createHash('sha512').update(String(index)).digest();
  const hex = (from, length) => digest.toString('hex').slice(from, from + length);
  const pick = (values, byte) => values[digest[byte] % values.length];
  const [pool, type, zone] = [pick(POOLS, 0), pick(TYPES, 1), `us-west-2${pick('abc', 2)}`];
  const [family, size] = type.split('.');
  const cpus = size === 'large' ? 2 : 4 * (Number.parseInt(size, 10) || 1);
  const time = (step) => iso(NOW - minutes(60 + digest.readUInt16BE(3)) + step * 1000 * digest[5]).replace('.000', '');
  const resources = {
    cpu: String(cpus),
    memory: `${cpus * 3900 + digest[6]}Mi`,
    'ephemeral-storage': '100Gi',
    pods: '110',
  };
  const aws = {
    category: family[0],
    cpu: cpus,
    'cpu-manufacturer': { g: 'aws', a: 'amd' }[family[2]] ?? 'intel',
    'ebs-bandwidth': cpus * 1250,
    'encryption-in-transit-supported': true,
    family,
    generation: family[1],
    hypervisor: 'nitro',
    memory: cpus * 4096,
    'network-bandwidth': cpus * 390,
    size,
  };
  const requirement = (key, values) => ({ key, operator: 'In', values });
  return {
    apiVersion: 'karpenter.sh/v1',
    kind: 'NodeClaim',
    metadata: {
      name: `${pool}-${hex(20, 3)}${index.toString(36)}`,
      creationTimestamp: time(0),
      finalizers: ['karpenter.sh/termination'],
      annotations: {
        'karpenter.k8s.aws/ec2nodeclass-hash': String(digest.readBigUInt64BE(8)),
        'karpenter.k8s.aws/ec2nodeclass-hash-version': 'v4',
        'karpenter.k8s.aws/tagged': 'true',
        'karpenter.sh/nodepool-hash': String(digest.readBigUInt64BE(16)),
        'karpenter.sh/nodepool-hash-version': 'v3',
      },
      labels: {
        ...Object.fromEntries(Object.entries(aws).map(([key, one]) => [`karpenter.k8s.aws/instance-${key}`, `${one}`])),
        'karpenter.k8s.aws/ec2nodeclass': 'default',
        'karpenter.sh/capacity-type': pick(['spot', 'on-demand'], 7),
        'karpenter.sh/nodepool': pool,
        'kubernetes.io/arch': family.endsWith('g') ? 'arm64' : 'amd64',
        'kubernetes.io/os': 'linux',
        'node.kubernetes.io/instance-type': type,
        'topology.kubernetes.io/region': 'us-west-2',
        'topology.kubernetes.io/zone': zone,
      },
      ownerReferences: [{ apiVersion: 'karpenter.sh/v1', kind: 'NodePool', name: pool, uid: `uid-of-${pool}` }],
    },
    spec: {
      expireAfter: '720h',
      nodeClassRef: { group: 'karpenter.k8s.aws', kind: 'EC2NodeClass', name: 'default' },
      requirements: [
        requirement('karpenter.sh/nodepool', [pool]),
        requirement('karpenter.sh/capacity-type', ['on-demand', 'spot']),
        requirement(
          'node.kubernetes.io/instance-type',
          TYPES.filter((_, position) => digest[position % 64] % 3 > 0).slice(0, 60),
        ),
      ],
      resources: {
        requests: { cpu: `${digest[24] * 10}m`, memory: `${digest[25] * 64}Mi`, pods: `${digest[26] % 50}` },
      },
    },
    status: {
      allocatable: resources,
      capacity: resources,
      conditions: CONDITIONS.map((reason, step) => ({
        type: reason,
        status: 'True',
        reason,
        message: '',
        observedGeneration: 1,
        lastTransitionTime: time(step + 1),
      })),
      imageID: `ami-0${hex(60, 16)}`,
      lastPodEventTime: time(9),
      nodeName: `ip-10-${digest[27]}-${digest[28]}-${digest[29]}.us-west-2.compute.internal`,
      providerID: `aws:///${zone}/i-0${hex(80, 16)}`,
    },
  };
}

export const variedClaims = (count) => Array.from({ length: count }, (_, index) => variedClaim(index));
