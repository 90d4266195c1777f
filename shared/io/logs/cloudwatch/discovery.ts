/** Looks for the controller's log in CloudWatch, without downloading anyone else's. */

import { unique } from '../../../base/collections.ts';
import { clip, listed } from '../../../base/text.ts';
import { readableTime } from '../../../base/time.ts';
import { type Layout, type LogLocation, OVERLAP } from '../../../core/model/log-cursor.ts';
import { itemsIfRead, type Read, read, type Unread, unread } from '../../../core/model/read.ts';
import { LOG_GROUP_TAG } from '../../config/schema.ts';
import { emitterOfStream } from '../parse/envelope.ts';
import { CHART_REGION, DEFAULT_GROUPS, fill } from './default-groups.ts';
import { AFTER_NODE, NODE_SUFFIX, nodesSince, queriesFor } from './location.ts';
import { type Address, addressOf, isSameGroup, noSuchGroup } from './log-group.ts';
import { ROUTINE_LINE } from './sample.ts';
import { newestLine, type SamplingContext, type ShippedLine } from './shipped-line.ts';

const MAX_CANDIDATES_PER_KIND = 3;
/** A controller that dies as it starts writes no routine line. */
const CONTROLLER_PHRASES = [ROUTINE_LINE, 'ERROR', 'FATAL', 'panic'];

const BY_FLUENT_BIT: Layout = { by: 'envelope', shipper: 'fluent-bit' };
const BY_OTEL = { by: 'envelope', shipper: 'otel' } as const;
const BY_OTEL_NODE: Layout = { ...BY_OTEL, perNode: true };
const BY_MENTION: Layout = { by: 'mention' };
const byStream = (head: string): Layout => ({ by: 'stream', head });

export interface SearchContext extends SamplingContext {
  /** The groups that Fargate's own configuration names. */
  fargateGroups(): Promise<string[]>;
}

interface Candidate extends Address {
  shared: boolean;
  /** Narrowest first. Without them, they are inferred from the names of the group's streams. */
  layouts?: Layout[];
  /** Set if the group's name could not be looked up. */
  failure?: Unread;
  /** It is searched, but left out of the error message. */
  unlikely?: boolean;
}

export interface Found {
  location: LogLocation;
  line: ShippedLine;
}

export interface NotFound {
  failure: Unread;
  /** The likeliest location. One call to it shows whether to search again. */
  candidate?: LogLocation;
  /** Whether the next audit should search again, as after throttling. */
  retryNextAudit: boolean;
}

/** The location with the newest line since `from`: a shipper that was replaced leaves its old group behind. */
export async function discover(from: number, context: SearchContext): Promise<Found | NotFound> {
  const { groups, settings, identity, now } = context;
  const fresh = Math.max(now - OVERLAP, identity?.startedAt ?? 0);
  const misses: Miss[] = [];
  let best: Found | undefined;
  for await (const candidate of candidates(context)) {
    if ([...misses, best?.location].some((tried) => isSameGroup(tried, candidate))) continue;
    const sampling = { ...context, groups: groups.share(settings.group ? 1 / 2 : 1 / 4) };
    const found = candidate.failure ?? (await searchGroup(candidate, from, sampling));
    if (!found.ok) misses.push({ ...candidate, failure: found });
    else if (found.value.line.timestamp >= fresh) return found.value;
    else if (!best || found.value.line.timestamp > best.line.timestamp) best = found.value;
  }
  return (
    best ??
    explain(
      misses.filter(({ unlikely }) => !unlikely),
      context,
    )
  );
}

export const probe = (location: LogLocation, from: number, sampling: SamplingContext): ReturnType<typeof newestLine> =>
  newestLine(location, queriesFor(location, { ...sampling, since: from, phrases: CONTROLLER_PHRASES }), from, sampling);

async function* candidates(context: SearchContext): AsyncGenerator<Candidate> {
  const { cluster, settings, identity, now } = context;
  const { group, region, shared, streamPrefix: prefix } = settings;
  const only: Layout[] | undefined = prefix ? [{ by: 'setting', prefix }] : undefined;
  if (group) return yield { group, region, shared, layouts: only };

  // Fargate runs no DaemonSet, so the other shippers never see its pods.
  const onFargate = nodesSince(identity, now).some((node) => node.startsWith('fargate-'));
  if (onFargate) yield* fargateCandidates(context);

  const own = (template: string, layouts: Layout[]): Candidate => ({
    group: fill(template, { cluster: cluster.name }),
    region,
    shared: false,
    layouts: only ?? layouts,
  });
  yield own(DEFAULT_GROUPS.containerInsights, [{ by: 'node' }, byStream(''), BY_FLUENT_BIT, BY_MENTION]);
  yield own(DEFAULT_GROUPS.containerInsightsOtel, [BY_OTEL_NODE, BY_OTEL, BY_MENTION]);
  yield* chartCandidates(identity, only).map((chart) => ({ ...chart, region }));
  for (const generated of await generatedFrom(DEFAULT_GROUPS.fluentBitBlueprints, context))
    yield { ...generated, layouts: only };
  if (!onFargate) yield* fargateCandidates(context);

  // Many organisations deny the regions that they do not use.
  if (!region && cluster.partition === 'aws' && cluster.region !== CHART_REGION)
    yield* chartCandidates(identity, only).map((chart) => ({ ...chart, region: CHART_REGION, unlikely: true }));
}

/** In a group that clusters share, a line can be attributed only once this cluster's pods are known. */
function chartCandidates(identity: SamplingContext['identity'], only: Layout[] | undefined): Candidate[] {
  if (!identity) return [];
  const byNamespace = fill(DEFAULT_GROUPS.fluentBitChartByNamespace, { namespace: identity.namespace });
  const head = 'fluentbit-kube.var.log.containers.';
  return [
    { group: DEFAULT_GROUPS.fluentBitChart, shared: true, layouts: only ?? [byStream(head), BY_MENTION] },
    { group: byNamespace, shared: true, layouts: only ?? [byStream('')] },
  ];
}

async function* fargateCandidates(context: SearchContext): AsyncGenerator<Candidate> {
  const { cluster, settings, fargateGroups } = context;
  const prefix = fill(DEFAULT_GROUPS.fargateBlueprints, { cluster: cluster.name });
  for (const group of (await fargateGroups()).slice(0, MAX_CANDIDATES_PER_KIND))
    yield { group, region: settings.region, shared: !group.startsWith(prefix) };
  yield* await generatedFrom(DEFAULT_GROUPS.fargateBlueprints, context);
}

/** EKS Blueprints generates the end of a group's name. Older charts add a group for each namespace below it. */
async function generatedFrom(template: string, context: SearchContext): Promise<Candidate[]> {
  const { cluster, groups, settings, identity } = context;
  const prefix = { group: fill(template, { cluster: cluster.name }), region: settings.region, shared: false };
  const names = await groups.namesStarting(prefix);
  if (!names.ok) return [{ ...prefix, failure: names }];
  return names.value
    .filter((name) => [undefined, identity?.namespace].includes(name.split('/workload/')[1]))
    .slice(0, MAX_CANDIDATES_PER_KIND)
    .map((group) => ({ ...prefix, group }));
}

async function searchGroup(candidate: Candidate, from: number, sampling: SamplingContext): Promise<Read<Found>> {
  const { group, shared, layouts } = candidate;
  const possible = layouts ? read(layouts) : await layoutsOf(candidate, sampling);
  if (!possible.ok) return possible;
  let firstFailure: Unread | undefined;
  for (const layout of possible.value) {
    const location = { ...addressOf(candidate), shared, layout };
    const { line, failure } = await probe(location, from, sampling);
    if (line) return read({ location, line });
    // CloudWatch may reject an envelope's JSON pattern and still accept a simpler one.
    if (failure && (failure.reason !== 'failed' || layout.by !== 'envelope')) return firstFailure ?? failure;
    firstFailure ??= failure;
  }
  const detail = `The log group ${group} contains no line from Karpenter's controller since at least ${readableTime(from)}.`;
  return firstFailure ?? unread('silent', detail);
}

/** A shipper names all of its streams one way, so any pod's stream shows where the controller's would be. */
async function layoutsOf(address: Address, { groups }: SamplingContext): Promise<Read<Layout[]>> {
  const streams = await groups.latestStreams(address);
  if (!streams.ok && streams.reason !== 'denied') return streams;
  const names = itemsIfRead(streams).map(({ name }) => name);
  const heads = names.flatMap((name) => {
    const emitter = emitterOfStream(name);
    return emitter ? [name.slice(0, name.lastIndexOf(`${emitter.pod}_`))] : [];
  });
  const fixed = unique(heads.filter((head) => !head.endsWith(AFTER_NODE))).slice(0, MAX_CANDIDATES_PER_KIND);
  const byNode: Layout[] = heads.some((head) => head.endsWith(AFTER_NODE)) ? [{ by: 'node' }] : [];
  if (names.some((name) => name.endsWith(NODE_SUFFIX))) byNode.push(BY_OTEL_NODE);
  return read([...byNode, ...unique([...fixed, '']).map(byStream), BY_FLUENT_BIT, BY_OTEL, BY_MENTION]);
}

type Miss = Candidate & { failure: Unread };

/** The most urgent failure comes first, and gives the reason. */
const URGENCY = ['failed', 'denied', 'silent', 'missing'];

function explain(misses: Miss[], { settings }: SamplingContext): NotFound {
  const isAbsent = ({ failure }: Miss): boolean => failure.code === 'no-such-group';
  const absent = misses.filter(isAbsent).map(({ group }) => group);
  const informative = misses
    .filter((miss) => !isAbsent(miss))
    .sort((a, b) => URGENCY.indexOf(a.failure.reason) - URGENCY.indexOf(b.failure.reason));
  const sentences = [
    ...informative.slice(0, 2).map(({ failure }) => failure.detail),
    absent.length > 1 ? `None of the log groups ${listed(absent)} exists.` : absent[0] && noSuchGroup(absent[0]).detail,
    settings.refusedTag &&
      `The tag ${LOG_GROUP_TAG} is ignored, because logs.allowedGroups does not allow ${clip(settings.refusedTag, 200)}.`,
  ];
  const likeliest = informative[0] ?? misses[0];
  return {
    failure: unread(informative[0]?.failure.reason ?? 'missing', sentences.filter(Boolean).join(' ')),
    candidate: likeliest && { ...addressOf(likeliest), shared: likeliest.shared, layout: BY_MENTION },
    retryNextAudit: misses.some(({ failure }) => failure.reason === 'failed' && failure.code !== 'group-too-large'),
  };
}
