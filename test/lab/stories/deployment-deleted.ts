export const story = {
  release: '1.14.0',
  cause: "The controller's Deployment was deleted. Its NodePool, its nodes and the CRDs remain.",
  rule: 'controller-unavailable',
  fault: (lab) => lab.kubectl('delete deployment karpenter'),
  fix: (lab) => lab.install('1.14.0'),
};
