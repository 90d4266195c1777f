import { capacityTypes, requirement } from '../manifests.ts';

const allow = (lab, ...requirements) =>
  lab.patchNodePool({ template: { spec: { requirements: [capacityTypes('on-demand'), ...requirements] } } });

export const story = {
  release: '1.14.0',
  cause: 'EC2 has no m5.large in any zone, and the NodePool allows no other type.',
  rule: 'insufficient-capacity',
  prepare: (lab) => allow(lab, requirement('node.kubernetes.io/instance-type', 'm5.large')),
  fault: ({ aws }) => aws.ec2.soldOut.add('m5.large'),
  brokenFor: 24,
  fix: (lab) => allow(lab),
};
