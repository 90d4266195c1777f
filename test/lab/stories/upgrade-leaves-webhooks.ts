import { keepsEveryNode } from '../outcomes.ts';

export const story = {
  release: '0.37.0',
  install: { webhook: true, prune: false },
  cause: "1.0.2 was applied without pruning, so 0.37's admission webhooks remain, and nothing answers them.",
  rule: 'webhook-stale-admission',
  async fault(lab) {
    await lab.install('1.0.2', { webhook: true, prune: false });
    await lab.untilControllerReady();
  },
  brokenFor: 10,
  fix: (lab) => lab.followRemedy('webhook-stale-admission'),
  fixedFor: 15,
  verify: keepsEveryNode,
};
