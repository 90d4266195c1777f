/** An audit in a mass incident, beside one of as many healthy NodeClaims. Every object has a name of its own. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { iso } from '../../shared/base/time.ts';
import { claim, clusterWith, condition, event, pendingPod } from '../support/cluster.ts';
import { listOf } from '../support/command-line.ts';
import { NOW } from '../support/objects.ts';
import { bestTimes, karpwatch, run, scratchFolder, show } from './measure.ts';

const COUNT = 20_000;

const many = (make) => Array.from({ length: COUNT }, (_, index) => make(String(index).padStart(5, '0'))).flat();
const reached = (...types) => types.map((type) => condition(type, 'True', type, '', 20));
const unregistered = [
  condition('Registered', 'Unknown', 'NodeNotFound', 'Node not registered with cluster'),
  condition('Initialized', 'Unknown', 'AwaitingReconciliation', 'object is awaiting reconciliation'),
];
const DENIED = 'User is not authorized to perform this operation because no identity-based policy allows it';

const CLUSTERS = {
  'healthy NodeClaims': {
    objects: many((id) => claim(`general-${id}`, reached('Launched', 'Registered', 'Initialized'))),
  },
  'NodeClaims that never join': {
    rule: 'node-registration-timeout',
    objects: many((id) => claim(`general-${id}`, [...reached('Launched'), ...unregistered])),
  },
  'NodeClaims that may not launch': {
    rule: 'iam-denied',
    objects: many((id) =>
      claim(`general-${id}`, [condition('Launched', 'Unknown', 'Unauthorized', DENIED), ...unregistered]),
    ),
  },
  'pending pods, each with an event': {
    rule: 'pod-unschedulable',
    objects: many((id) => {
      const pod = pendingPod(`job${id}a`);
      return [pod, event(pod, 'FailedScheduling', 'Failed to schedule pod, did not tolerate gpu=true:NoSchedule')];
    }),
  },
};

const folder = scratchFolder();
const commands = {};
for (const [name, { rule, objects }] of Object.entries(CLUSTERS)) {
  const file = join(folder, `${rule}.json`);
  writeFileSync(file, listOf([...clusterWith(), ...objects]));
  commands[name] = karpwatch('audit', '--snapshot', file, '--at', iso(NOW), '--fail-on', 'never', '--format', 'json');
  // An audit that missed the fault would be the fastest.
  const [finding] = JSON.parse(run(commands[name]).stdout).findings;
  if (finding?.rule !== rule || finding?.objectCount < COUNT) throw new Error(`the audit of ${name} is wrong`);
}

const times = bestTimes(commands, 3);
const [healthy, ...incidents] = Object.keys(CLUSTERS);
show(`20,000 ${healthy}`, times[healthy], 'ms');
for (const name of incidents) show(`20,000 ${name} / healthy`, times[name] / times[healthy], 'x', 3);
