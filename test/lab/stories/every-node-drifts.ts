import { capacityTypes, requirement } from '../manifests.ts';

const requirements = [capacityTypes('on-demand'), requirement('team', 'search')];
const label = (team) => (lab) =>
  lab.patchNodePool({ template: { metadata: { labels: { team } }, spec: { requirements } } });

export const story = {
  release: '1.14.0',
  cause: "The NodePool's label team=payments contradicts its requirement team=search, so each new node drifts at once.",
  rule: 'node-churn',
  prepare: label('search'),
  fault: label('payments'),
  brokenFor: 25,
  fix: label('search'),
};
