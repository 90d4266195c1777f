export const story = {
  release: '1.14.0',
  cause: "The ClusterRoleBinding karpenter-core was deleted, so the API server refuses the controller's calls.",
  rule: 'rbac-forbidden',
  fault: (lab) => lab.kubectl('delete clusterrolebinding karpenter-core'),
  fix: (lab) => lab.install('1.14.0'),
};
