export const story = {
  release: '1.14.0',
  cause: 'New instances run, but their kubelets cannot join the cluster.',
  rule: 'node-registration-timeout',
  fault: ({ kubelets }) => Object.assign(kubelets, { canJoin: false }),
  // Karpenter gives up on an instance after 15 minutes. This sees it do so, and try again.
  brokenFor: 28,
  fix: ({ kubelets }) => Object.assign(kubelets, { canJoin: true }),
  fixedFor: 30,
};
