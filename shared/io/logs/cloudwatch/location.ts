/** A log group, and the way in which its shipper lets the server pick out one Deployment's lines. */

import { unique } from '../../../base/collections.ts';
import type { Identity, Layout, LogLocation } from '../../../core/model/log-cursor.ts';
import { containersSince, podPrefixOf, stemOf } from '../pods/attribution.ts';
import { addressOf, type Query } from './log-group.ts';

const MAX_PATTERN_LENGTH = 1024;
/** Container Insights' shippers start a stream's name with the node's and this. */
export const NODE_SUFFIX = '-application';
/** What its Fluent Bit puts between the node's name and the pod's. */
export const AFTER_NODE = `${NODE_SUFFIX}.var.log.containers.`;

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
  /** A line is wanted if it contains any of these. */
  phrases: readonly string[];
}

/** The queries that together return the controller's lines, and as few others as the layout allows. */
export function queriesFor(location: LogLocation, selection: Selection): Query[] {
  return inStreams(location, selection, patternsFor(location, selection));
}

/**
 * The queries for the lines that contain one of the phrases and none of `unwanted`. Only plain terms can be excluded, and
 * only beside required ones, so each phrase takes a pattern of its own.
 */
export function queriesExcluding(unwanted: string[], location: LogLocation, selection: Selection): Query[] {
  const { identity, since, phrases } = selection;
  const sharesStreams = location.layout.by === 'envelope' || location.layout.by === 'mention';
  const pods = sharesStreams ? podPrefixes(identity, location.shared, since).map((pod) => [pod]) : [[]];
  const pattern = (required: string[]): string =>
    [...required.filter(Boolean).map((term) => `"${term}"`), ...unwanted.map((term) => `-"${term}"`)].join(' ');
  return inStreams(
    location,
    selection,
    pods.flatMap((pod) => phrases.map((phrase) => pattern([...pod, phrase]))),
  );
}

function inStreams(location: LogLocation, selection: Selection, patterns: string[]): Query[] {
  return streamPrefixes(location, selection).flatMap((prefix) =>
    patterns.map((pattern) => ({ ...addressOf(location), prefix, pattern })),
  );
}

/** Never whole names: a standby replica may have no stream, and a name that does not exist fails the request. */
function streamPrefixes({ shared, layout }: LogLocation, { identity, since }: Selection): (string | undefined)[] {
  const pods = podPrefixes(identity, shared, since);
  const nodes = nodesSince(identity, since);
  switch (layout.by) {
    case 'stream':
      return pods.map((pod) => layout.head + pod);
    case 'node':
      return nodes.flatMap((node) => pods.map((pod) => node + AFTER_NODE + pod));
    case 'setting':
      return [layout.prefix];
    case 'envelope':
      return layout.perNode ? nodes.map((node) => node + NODE_SUFFIX) : [undefined];
    case 'mention':
      return [undefined];
  }
}

function patternsFor({ shared, layout }: LogLocation, { identity, since, phrases }: Selection): string[] {
  if (layout.by === 'mention') return identity?.stems.length ? anyOf(identity.stems) : ['"karpenter" "controller"'];
  if (layout.by !== 'envelope') return anyOf(phrases);

  const pods = podPrefixes(identity, shared, since);
  const keys = ENVELOPES[layout.shipper];
  const podFilter = identity
    ? `${keys.namespace} = "${identity.namespace}" && (${pods.map((pod) => `${keys.pod} = "${pod}*"`).join(' || ')})`
    : `${keys.pod} = "*karpenter*"`;
  const pattern = (some: string[]): string => `{ ${podFilter} && ${keys.line} = %${some.map(asRegex).join('|')}% }`;
  return pods.length > 0 ? packed(phrases, pattern) : [];
}

/** For a layout that names its streams after nodes, the one that selects the same lines on any node. */
export function onAnyNode(layout: Layout): Layout | undefined {
  if (layout.by === 'node') return { by: 'envelope', shipper: 'fluent-bit' };
  return layout.by === 'envelope' && layout.perNode ? { by: 'envelope', shipper: layout.shipper } : undefined;
}

/** Streams that are named after nodes cannot be selected while the controller's nodes are unknown. */
export function selectable(location: LogLocation, identity: Identity | undefined, now: number): LogLocation {
  const layout = onAnyNode(location.layout);
  return layout && nodesSince(identity, now).length === 0 ? { ...location, layout } : location;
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
const anyOf = (phrases: readonly string[]): string[] =>
  packed(phrases, (some) => some.map((phrase) => `?"${phrase}"`).join(' '));

/** CloudWatch's regular expressions take few symbols and nothing outside ASCII. A looser match does no harm. */
const asRegex = (phrase: string): string => phrase.replace(/[^\w]/g, (symbol) => (symbol > '~' ? '.*' : '.'));

/** As few patterns as cover all the phrases. A phrase that contains another would select nothing more. */
function packed(phrases: readonly string[], patternOf: (some: string[]) => string): string[] {
  const needed = unique(phrases).filter((one) => !phrases.some((other) => other !== one && one.includes(other)));
  const batches: string[][] = [];
  for (const phrase of needed) {
    const last = batches.at(-1);
    if (last && patternOf([...last, phrase]).length <= MAX_PATTERN_LENGTH) last.push(phrase);
    else batches.push([phrase]);
  }
  return batches.map(patternOf);
}
