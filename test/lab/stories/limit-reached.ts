export const story = {
  release: '1.14.0',
  cause: "The NodePool's CPU limit is what its nodes already have, and more pods are waiting.",
  rule: 'nodepool-limits-exceeded',
  fault: (lab) => lab.patchNodePool({ limits: { cpu: String(lab.aws.ec2.vcpusInUse()) } }),
  brokenFor: 18,
  fix: (lab) => lab.patchNodePool({ limits: { cpu: '100' } }),
};
