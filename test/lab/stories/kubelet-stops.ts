export const story = {
  release: '1.14.0',
  cause: "A node's kubelet stopped, and its instance still runs.",
  rule: 'node-not-ready',
  // Otherwise Karpenter removes the node as empty, once Kubernetes has evicted its pods.
  prepare: (lab) => lab.patchNodePool({ disruption: { consolidateAfter: 'Never' } }),
  fault: async (lab) => lab.kubelets.stopped.add(await lab.busyNode()),
  brokenFor: 25,
  fix: ({ kubelets }) => kubelets.stopped.clear(),
};
