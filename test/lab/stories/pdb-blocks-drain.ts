import { disruptionBudget } from '../manifests.ts';

export const story = {
  release: '1.14.0',
  cause: 'A node was deleted, and a PodDisruptionBudget that allows no disruption keeps its pods from being evicted.',
  rule: 'drain-blocked',
  prepare: (lab) => lab.kubernetes.apply(disruptionBudget('web', 0)),
  fault: async (lab) => lab.kubectl(`delete node ${await lab.busyNode()} --wait=false`),
  // The rule allows a drain 45 minutes.
  brokenFor: 52,
  fix: (lab) => lab.kubernetes.apply(disruptionBudget('web', 1)),
  fixedFor: 15,
};
