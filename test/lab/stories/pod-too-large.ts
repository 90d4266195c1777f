import { workload } from '../manifests.ts';

const request = (cpu) => (lab) => lab.kubernetes.apply(workload('report', { replicas: 1, cpu }));

export const story = {
  release: '1.14.0',
  cause: 'A pod requests 64 CPUs, and no instance type has more than 4.',
  rule: 'pod-unschedulable',
  fault: request('64'),
  brokenFor: 18,
  fix: request('3'),
};
