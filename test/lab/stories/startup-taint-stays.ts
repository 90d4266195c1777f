import { AGENT_TAINT } from '../kubelets.ts';

export const story = {
  release: '1.14.0',
  cause: "The agent that removes the NodePool's startup taint does not start on new nodes.",
  rule: 'node-not-initialized',
  prepare: (lab) => lab.patchNodePool({ template: { spec: { startupTaints: [AGENT_TAINT] } } }),
  fault: ({ kubelets }) => Object.assign(kubelets, { agentStarts: false }),
  brokenFor: 25,
  fix: ({ kubelets }) => Object.assign(kubelets, { agentStarts: true }),
};
