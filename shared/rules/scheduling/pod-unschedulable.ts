import { listed, unique } from '../../text.ts';
import { minutes } from '../../time.ts';
import { STOPS_NODES } from '../causes.ts';
import { workloadIn } from '../context.ts';
import { type Case, defineErrorRule } from '../error-rule.ts';
import { noPodWaiting, podsWaiting, waitingPods } from '../proofs.ts';
import { disruptive, kubectl, safe } from '../remedy/commands.ts';
import type { Scene } from '../rule.ts';

const KEY = String.raw`\w[\w./-]{0,200}`;
const OBSTACLES = [
  RegExp(`label "(?<label>${KEY})" does not have known values`),
  RegExp(`did not tolerate (?:taint \\((?:taint=)?)?(?<taint>${KEY})`),
  RegExp(`(?:requirements, key|topology constraint for [a-z ]{1,30}, key=) ?(?<requirement>${KEY})`),
];

/** A pod that selects its NodePool can be a symptom only of what is wrong with that one. */
function poolsWanted(subject: Case, scene: Scene): string[] {
  const wanted = waitingPods(subject, scene).map(({ spec }) => spec.nodeSelector['karpenter.sh/nodepool']);
  return wanted.includes(undefined) ? [] : unique(wanted).map((pool) => `NodePool/${pool}`);
}

export const podUnschedulable = defineErrorRule({
  id: 'pod-unschedulable',
  summary: 'No NodePool can give a pod the node that it asks for.',
  confirm: 'The pod is still Pending, and is meant for Karpenter and not for another autoscaler.',
  example:
    'could not schedule pod: incompatible with nodepool "default", incompatible requirements, label "team" does not have known values',
  severity: 'warning',
  grace: minutes(10),
  subject: 'pods that fit no NodePool',
  signatures: [
    { phrase: 'ould not schedule pod' },
    { phrase: 'Failed to schedule pod' },
    { phrase: 'does not have known values' },
  ],
  details: OBSTACLES,
  fieldsOf: (record) => ({ workload: workloadIn(record) }),
  explainedBy: [...STOPS_NODES, 'nodepool-limits-exceeded'],
  shownBy: ['events'],
  refutedBy: noPodWaiting,
  confirmedBy: podsWaiting,
  weigh: (subject, scene) => ({ scope: poolsWanted(subject, scene) }),

  describe({ workload = [], label, taint, requirement }, scene) {
    const obstacles = [
      ...(label ? [`they ask for the label ${listed(label, 3)}, which a NodePool must set or allow`] : []),
      ...(taint ? [`they do not tolerate the taint ${listed(taint, 3)}`] : []),
      ...(requirement ? [`they and the NodePool disagree on ${listed(requirement, 3)}`] : []),
    ];
    const [namespace, name] = workload[0]?.split('/') ?? [];
    return {
      title: `No NodePool fits the pods${workload.length > 0 ? ` of ${listed(workload, 2)}` : ''}`,
      cause: `Each NodePool turns them down: ${obstacles.join('; ') || 'no instance type that it allows meets their requests and constraints'}.`,
      impact: 'They stay Pending.',
      remedy: [
        safe(
          "See each NodePool's reason.",
          kubectl(
            scene,
          )`get events ${namespace && name ? ['-n', namespace] : '-A'} --field-selector source=karpenter,reason=FailedScheduling`,
        ),
        disruptive("Correct the pods' selectors, tolerations or requests, or add a NodePool that fits them."),
      ],
      avoid: ["Do not remove a NodePool's taint to make them fit: every other pod can then land there too."],
      verify: safe(
        'Check that they are no longer Pending.',
        kubectl(scene)`get pods -A --field-selector status.phase=Pending`,
      ),
    };
  },
});
