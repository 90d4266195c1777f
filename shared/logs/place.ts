/** A log group, and the way in which its shipper lets the server pick out one Deployment's lines. */
import * as z from 'zod';
import { unique } from '../text.ts';
import { containersSince, type Identity, podPrefixOf, stemOf } from './attribution.ts';
import type { Query } from './log-group.ts';

const LONGEST_PATTERN = 1024;
/** What Container Insights' Fluent Bit puts between the node's name and the pod's. */
export const AFTER_NODE = '-application.var.log.containers.';

const layoutSchema = z.discriminatedUnion('by', [
  // A stream's name is `head`, then the pod's.
  z.object({ by: z.literal('stream'), head: z.string() }),
  // A stream's name starts with the node's.
  z.object({ by: z.literal('node') }),
  z.object({ by: z.literal('envelope'), shipper: z.enum(['fluent-bit', 'otel']) }),
  // Each event names its pod somewhere. `?` terms cannot be added to that, so routine lines are downloaded too.
  z.object({ by: z.literal('mention') }),
  // The owner has said which streams.
  z.object({ by: z.literal('setting'), prefix: z.string() }),
]);

export const placeSchema = z.object({
  group: z.string(),
  /** Whether other clusters may write to it too. */
  shared: z.boolean(),
  layout: layoutSchema,
});

export type Layout = z.infer<typeof layoutSchema>;
export type Place = z.infer<typeof placeSchema>;

const ENVELOPES = {
  'fluent-bit': { pod: '$.kubernetes.pod_name', namespace: '$.kubernetes.namespace_name', line: '$.log' },
  otel: {
    pod: "$.resource.attributes.['k8s.pod.name']",
    namespace: "$.resource.attributes.['k8s.namespace.name']",
    line: '$.body',
  },
};

export interface Selection {
  identity?: Identity;
  /** Containers last seen before this have no line left to read. */
  since: number;
  /** A line is wanted if it holds any of these. */
  phrases: readonly string[];
}

/** The queries that together return the controller's lines, and as few others as the layout allows. */
export function queriesFor({ group, shared, layout }: Place, { identity, since, phrases }: Selection): Query[] {
  const pods = podPrefixes(identity, shared, since);
  const inStreams = (prefixes: string[]): Query[] =>
    prefixes.flatMap((prefix) => anyOf(phrases).map((pattern) => ({ group, prefix, pattern })));

  switch (layout.by) {
    case 'stream':
      return inStreams(pods.map((pod) => layout.head + pod));
    case 'node':
      return inStreams(nodesSince(identity, since).flatMap((node) => pods.map((pod) => node + AFTER_NODE + pod)));
    case 'setting':
      return inStreams([layout.prefix]);
    case 'mention':
      return (identity?.stems.length ? anyOf(identity.stems) : ['"karpenter" "controller"']).map((pattern) => ({
        group,
        pattern,
      }));
    case 'envelope': {
      const keys = ENVELOPES[layout.shipper];
      const whose = identity
        ? `${keys.namespace} = "${identity.namespace}" && (${pods.map((pod) => `${keys.pod} = "${pod}*"`).join(' || ')})`
        : `${keys.pod} = "*karpenter*"`;
      const pattern = (some: string[]): string => `{ ${whose} && ${keys.line} = %${some.map(asRegex).join('|')}% }`;
      return pods.length > 0 ? packed(phrases, pattern).map((one) => ({ group, pattern: one })) : [];
    }
  }
}

/** The streams that Container Insights' Fluent Bit gives these containers, if all that goes into their names is known. */
export function nodeStreams(identity: Identity | undefined, since: number): string[] {
  const containers = containersSince(identity, since);
  if (!containers.every(({ node, id }) => node && id)) return [];
  return containers.map(
    ({ node, pod, name, id }) => `${node}${AFTER_NODE}${pod}_${identity?.namespace}_${name}-${id}.log`,
  );
}

export const nodesSince = (identity: Identity | undefined, since: number): string[] =>
  unique(containersSince(identity, since).flatMap(({ node }) => node ?? []));

/** Where clusters share a group their Deployments may share a name, and only the ReplicaSet tells them apart. */
function podPrefixes(identity: Identity | undefined, shared: boolean, since: number): string[] {
  if (!identity) return shared ? [] : ['karpenter'];
  if (!shared) return [podPrefixOf(identity.deployment)];
  const recent = unique(containersSince(identity, since).map(({ pod }) => stemOf(pod)));
  return recent.length > 0 ? recent : identity.stems;
}

/** `?` terms are alternatives only while every term is one: CloudWatch ignores them beside any other. */
export const anyOf = (phrases: readonly string[]): string[] =>
  packed(phrases, (some) => some.map((phrase) => `?"${phrase}"`).join(' '));

/** CloudWatch's regular expressions take few symbols and nothing outside ASCII. A looser match does no harm. */
const asRegex = (phrase: string): string => phrase.replace(/[^\w]/g, (symbol) => (symbol > '~' ? '.*' : '.'));

/** As few patterns as hold all the phrases. A phrase that holds another would select nothing more. */
function packed(phrases: readonly string[], patternOf: (some: string[]) => string): string[] {
  const needed = unique(phrases).filter((one) => !phrases.some((other) => other !== one && one.includes(other)));
  const batches: string[][] = [];
  for (const phrase of needed) {
    const last = batches.at(-1);
    if (last && patternOf([...last, phrase]).length <= LONGEST_PATTERN) last.push(phrase);
    else batches.push([phrase]);
  }
  return batches.map(patternOf);
}
