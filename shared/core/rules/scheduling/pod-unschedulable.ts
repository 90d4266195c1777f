import { unique } from '../../../base/collections.ts';
import { memoize } from '../../../base/memoize.ts';
import { listed } from '../../../base/text.ts';
import { minutes } from '../../../base/time.ts';
import type { AuditContext } from '../../context/audit-context.ts';
import { poolSelectedBy, waitingPods } from '../../context/waiting-pods.ts';
import { defineErrorRule } from '../../engine/error-rule.ts';
import type { Evidence } from '../../engine/evidence.ts';
import { refTo } from '../../engine/rule.ts';
import { noPodWaiting, podsServed, podsWaiting } from '../../engine/state-checks.ts';
import type { FieldValues } from '../../matching/classifier.ts';
import { inEitherCase } from '../../matching/classifier.ts';
import { podContext } from '../../matching/record-fields.ts';
import { NODE_GROUP_LABEL } from '../../model/objects.ts';
import { disruptive, kubectl, safe } from '../../remedies/commands.ts';
import { called } from '../../remedies/objects.ts';
import { STOPS_NODES } from '../causes.ts';
import { REASON_FIELDS, reasonIn } from './reasons.ts';

const FIT = 'or add a NodePool that fits them';

/** By the field that names it, each reason and its fix. */
const OBSTACLES: Record<string, (names: string) => [cause: string, fix: string]> = {
  storageClass: (names) => [
    `their volumes name the StorageClass ${names}, which does not exist`,
    `Create the StorageClass ${names}, or recreate the PersistentVolumeClaims with one that exists.`,
  ],
  volume: () => ['Karpenter cannot use their volumes', 'Fix the PersistentVolumeClaim that the evidence names.'],
  minValues: () => [
    "too few instance types are left for them to meet the NodePool's minValues",
    "Lower the NodePool's minValues, or allow more instance types.",
  ],
  noTypes: () => [
    'no NodePool has an instance type that is available: its requirements match none, or EC2 has just refused them all',
    "Allow more instance types, zones or capacity types in the NodePool's requirements.",
  ],
  noOffering: () => [
    'the instance types that fit them are not available in the zone or capacity type that they need',
    'Allow more instance types, zones or capacity types, in the pods and in the NodePool.',
  ],
  size: () => [
    'they request more than any instance type that the NodePool allows can give',
    'Lower their requests, or allow larger instance types in the NodePool.',
  ],
  instanceTypes: () => [
    'no instance type that the NodePool allows meets their requests and selectors together',
    `Correct their requests or selectors, ${FIT}.`,
  ],
  topology: (names) => [
    `no new node would satisfy their spread or affinity on ${names}`,
    'Relax that constraint, or let the NodePool use the zones that it needs.',
  ],
  label: (names) => [
    `they ask for the label ${names}, which a NodePool must set or allow`,
    `Correct their selector, ${FIT}.`,
  ],
  requirement: (names) => [`they and the NodePool disagree on ${names}`, `Correct their selector, ${FIT}.`],
  hostPort: () => ['a DaemonSet already has their host port', 'Give them another host port.'],
  taint: (names) => [
    `they do not tolerate the taint ${names}`,
    `If they are meant for those nodes, add the toleration, ${FIT}.`,
  ],
};

const obstaclesIn = (fields: FieldValues): [cause: string, fix: string][] =>
  Object.entries(OBSTACLES).flatMap(([field, explain]) => (fields[field] ? [explain(listed(fields[field], 3))] : []));

/** A pod that selects its NodePool can be a symptom only of what is wrong with that one. */
function poolsWanted({ fields }: Evidence, context: AuditContext): string[] {
  const wanted = unique(waitingPods(fields, context).map(poolSelectedBy));
  return wanted.includes(undefined) ? [] : wanted.map((pool) => `NodePool/${pool}`);
}

const reasonOf = memoize(reasonIn);

/**
 * The provisioner logs an error for each pod that fits no NodePool about every 10 seconds, and writes an event every
 * 5 minutes, for as long as the pod waits. It cannot tell that a pod is meant for a node group.
 */
export const podUnschedulable = defineErrorRule({
  id: 'pod-unschedulable',
  summary: 'No NodePool can launch a node that fits a pod.',
  confirm: 'The pod is still Pending, and is meant for Karpenter and not for another autoscaler.',
  example:
    'could not schedule pod: incompatible with nodepool "default", incompatible requirements, label "team" does not have known values',
  severity: 'warning',
  grace: minutes(10),
  // Each of its causes has fired by then.
  graceOfHarm: minutes(5),
  subject: 'pods',
  formerSubject: 'pods that fit no NodePool',
  groupBy: 'namespace',
  fields: REASON_FIELDS,
  signatures: [
    ...inEitherCase({ phrase: 'could not schedule pod' }),
    { phrase: 'Failed to schedule pod' },
    { phrase: 'does not have known values' },
  ],
  fieldsOf: (record) => ({ ...podContext(record), ...reasonOf(record.text) }),
  disregard: ({ fields: { label = '' } }) => NODE_GROUP_LABEL.test(label),
  explainedBy: [...STOPS_NODES, 'nodepool-limits-exceeded'],
  shownBy: ['events'],
  onDemand: () => true,
  refutedBy: podsServed,
  mootBy: noPodWaiting,
  confirmedBy: podsWaiting,
  affects: ({ fields }, context) => waitingPods(fields, context).map(({ metadata }) => refTo('Pod', metadata)),
  severityFor: (subject, context) => ({
    scope: poolsWanted(subject, context),
    // No Karpenter fault causes a missing StorageClass.
    ...(subject.fields.storageClass && { explainedBy: [] }),
  }),

  describe(fields, context) {
    const { workload = [], namespace: [namespace] = [], fullPool } = fields;
    const obstacles = obstaclesIn(fields);
    const why = obstacles.map(([cause]) => cause).join('; ');
    const untested = fullPool ? ` ${called('NodePool', fullPool)} is at its limits, and was not tested.` : '';
    return {
      title: `Karpenter cannot launch a node for ${workload.length > 0 ? `the pods of ${listed(workload, 2)}` : 'some pods'}`,
      cause: `${why ? `It cannot schedule them because ${why}.` : 'The reason is in the evidence.'}${untested}`,
      impact: 'They stay Pending.',
      remedy: [
        safe(
          "See each NodePool's reason.",
          kubectl(
            context,
          )`get events ${namespace ? ['-n', namespace] : '-A'} --field-selector source=karpenter,reason=FailedScheduling`,
        ),
        ...unique(obstacles.map(([, fix]) => fix)).map((fix) => disruptive(fix)),
        ...(fullPool
          ? [disruptive(`Raise the limits of ${called('NodePool', fullPool)}.`, undefined, 'the pods are meant for it')]
          : []),
      ],
      avoid: fields.taint
        ? ["Do not remove a NodePool's taint to make them fit: every other pod can then land there too."]
        : [],
      verify: safe(
        'Check that they are no longer Pending.',
        kubectl(context)`get pods ${namespace ? ['-n', namespace] : '-A'} --field-selector status.phase=Pending`,
      ),
    };
  },
});
