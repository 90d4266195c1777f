/**
 * Karpenter repeats its errors in conditions and events, and the API server in the lists that it fails. Running
 * that text through the log's classifier lets one signature find a fault in either place.
 */
import type { ObjectRef } from '../findings/finding.ts';
import type { Condition, Metadata } from '../snapshot/objects.ts';
import { itemsIfRead } from '../snapshot/read.ts';
import { type ClusterState, resourceOf, unreadKinds } from '../snapshot/state.ts';
import { minutes, parseTime } from '../time.ts';
import type { Fields, Listener } from './classifier.ts';
import { sighter } from './sightings.ts';

/** An event outlives its cause by an hour, and one that recurs is renewed every few minutes. */
const EVENT_LIFE = minutes(15);

/** Something that the cluster itself says is wrong. */
export interface Complaint {
  rule?: string;
  fields: Partial<Fields>;
  text: string;
  object?: ObjectRef;
  since?: number;
  /** Set for an event, which tells of the past as a log line does. Anything else holds now. */
  event?: { last: number; count: number };
}

interface Conditioned {
  metadata: Metadata;
  status: { conditions: Condition[] };
}

export function complaintsIn(state: ClusterState, listeners: readonly Listener[], at: number): Complaint[] {
  const sight = sighter(listeners);
  function hear(
    text: string,
    object: ObjectRef | undefined,
    rest: Pick<Complaint, 'since' | 'event'> = {},
  ): Complaint[] {
    const sighting = sight({ text, fields: object && { [object.kind]: object } });
    if (!sighting) return [];
    return [
      {
        rule: sighting.rule,
        fields: sighting.fields,
        text: object ? `${object.kind} ${object.name}: ${sighting.sample}` : sighting.sample,
        object,
        ...rest,
      },
    ];
  }

  // Most failures leave a condition Unknown, not False.
  const unhealthy = (kind: string, objects: Conditioned[]): Complaint[] =>
    objects
      .filter(({ metadata }) => !metadata.deletionTimestamp)
      .flatMap(({ metadata: { name }, status }) =>
        status.conditions
          .filter((condition) => condition.status !== 'True')
          .flatMap(({ type, status, reason = '', message = '', lastTransitionTime }) =>
            hear(
              `${type}=${status} ${reason}: ${message}`,
              { kind, namespace: null, name },
              { since: parseTime(lastTransitionTime) },
            ),
          ),
      );

  const events = itemsIfRead(state.events).flatMap(
    ({ involvedObject: { kind, namespace = null, name }, reason, message, count, ...times }) => {
      const last = parseTime(times.lastTimestamp);
      if (!kind || !name || last === undefined || at - last > EVENT_LIFE) return [];
      return hear(
        `${reason}: ${message}`,
        { kind, namespace, name },
        { since: parseTime(times.firstTimestamp) ?? last, event: { last, count: count ?? 1 } },
      );
    },
  );

  return [
    ...unhealthy('EC2NodeClass', itemsIfRead(state.nodeClasses)),
    ...unhealthy('NodePool', itemsIfRead(state.nodePools)),
    ...unhealthy('NodeClaim', itemsIfRead(state.nodeClaims)),
    ...events,
    ...unreadKinds(state)
      .filter(
        ({ kind, reason, detail }) =>
          reason === 'failed' && detail.startsWith('HTTP') && resourceOf(kind).includes('karpenter'),
      )
      .flatMap(({ kind, detail }) =>
        hear(detail, { kind: 'CustomResourceDefinition', namespace: null, name: resourceOf(kind) }),
      ),
  ];
}
