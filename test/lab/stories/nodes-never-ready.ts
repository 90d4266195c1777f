export const story = {
  release: '1.14.0',
  cause: 'New nodes join, but their CNI plugin never starts, so they never become Ready.',
  rule: 'node-not-initialized',
  fault: ({ kubelets }) => Object.assign(kubelets, { networkComesUp: false }),
  brokenFor: 25,
  fix: ({ kubelets }) => Object.assign(kubelets, { networkComesUp: true }),
};
