import { capacityTypes, requirement } from '../manifests.ts';

const requirements = [capacityTypes('on-demand'), requirement('node.kubernetes.io/instance-type', 'm5.large')];

export const story = {
  release: '1.14.0',
  cause: 'EC2 has no m5.large in any zone, and the NodePool allows no other type.',
  rule: 'insufficient-capacity',
  prepare: (lab) => lab.patchNodePool({ template: { spec: { requirements } } }),
  fault: ({ aws }) => aws.ec2.soldOut.add('on-demand'),
  brokenFor: 24,
  fix: ({ aws }) => aws.ec2.soldOut.clear(),
};
