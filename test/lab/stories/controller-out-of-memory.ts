const limit = (memory) => ({ values: { controller: { resources: { limits: { memory } } } } });

export const story = {
  release: '1.14.0',
  install: limit('256Mi'),
  cause: 'The controller needs more memory than its limit, and is killed 20 seconds after each start.',
  rule: 'controller-unavailable',
  fault: ({ systemNode }) => Object.assign(systemNode, { outOfMemory: true }),
  async fix(lab) {
    await lab.install('1.14.0', limit('1Gi'));
    lab.systemNode.outOfMemory = false;
  },
};
