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
import { newestLine, type Sampling, type ShippedLine } from './shipped-line.ts';

const MAX_OF_A_KIND = 3;
/** A controller that dies as it starts writes no routine line. */
const SIGNS_OF_LIFE = [ROUTINE_LINE, 'ERROR', 'FATAL', 'panic'];

const BY_FLUENT_BIT: Layout = { by: 'envelope', shipper: 'fluent-bit' };
const BY_OTEL = { by: 'envelope', shipper: 'otel' } as const;
const BY_OTEL_NODE: Layout = { ...BY_OTEL, perNode: true };
const BY_MENTION: Layout = { by: 'mention' };
const byStream = (head: string): Layout => ({ by: 'stream', head });

export interface Searching extends Sampling {
  /** The groups that Fargate's own configuration names. */
  fargateGroups(): Promise<string[]>;
}

interface Candidate extends Address {
  shared: boolean;
  /** Narrowest first. Without them, the names of the group's streams tell. */
  layouts?: Layout[];
  /** Set where not even the group's name could be learnt. */
  failure?: Unread;
  /** Worth a look, but not worth a word if it gives nothing. */
  unlikely?: boolean;
}

export interface Found {
  place: LogLocation;
  line: ShippedLine;
}

export interface NotFound {
  failure: Unread;
  /** Where one call can tell that another search is worth making. */
  lookout?: LogLocation;
  /** Whether the next audit should search again, as after throttling. */
  spoilt: boolean;
}

/** The place with the newest line since `from`: a shipper that was replaced leaves its old group behind. */
export async function discover(from: number, searching: Searching): Promise<Found | NotFound> {
  const { groups, settings, identity, now } = searching;
  const fresh = Math.max(now - OVERLAP, identity?.startedAt ?? 0);
  const misses: Miss[] = [];
  let best: Found | undefined;
  for await (const candidate of candidates(searching)) {
    if ([...misses, best?.place].some((tried) => isSameGroup(tried, candidate))) continue;
    const sampling = { ...searching, groups: groups.share(settings.group ? 1 / 2 : 1 / 4) };
    const found = candidate.failure ?? (await lookIn(candidate, from, sampling));
    if (!found.ok) misses.push({ ...candidate, failure: found });
    else if (found.value.line.timestamp >= fresh) return found.value;
    else if (!best || found.value.line.timestamp > best.line.timestamp) best = found.value;
  }
  return (
    best ??
    explain(
      misses.filter(({ unlikely }) => !unlikely),
      searching,
    )
  );
}

export const probe = (place: LogLocation, from: number, sampling: Sampling): ReturnType<typeof newestLine> =>
  newestLine(place, queriesFor(place, { ...sampling, since: from, phrases: SIGNS_OF_LIFE }), from, sampling);

async function* candidates(searching: Searching): AsyncGenerator<Candidate> {
  const { cluster, settings, identity, now } = searching;
  const { group, region, shared, streamPrefix: prefix } = settings;
  const only: Layout[] | undefined = prefix ? [{ by: 'setting', prefix }] : undefined;
  if (group) return yield { group, region, shared, layouts: only };

  // Fargate runs no DaemonSet, so the other shippers never see its pods.
  const onFargate = nodesSince(identity, now).some((node) => node.startsWith('fargate-'));
  if (onFargate) yield* fargateCandidates(searching);

  const own = (template: string, layouts: Layout[]): Candidate => ({
    group: fill(template, { cluster: cluster.name }),
    region,
    shared: false,
    layouts: only ?? layouts,
  });
  yield own(DEFAULT_GROUPS.containerInsights, [{ by: 'node' }, byStream(''), BY_FLUENT_BIT, BY_MENTION]);
  yield own(DEFAULT_GROUPS.containerInsightsOtel, [BY_OTEL_NODE, BY_OTEL, BY_MENTION]);
  yield* chartCandidates(identity, only).map((chart) => ({ ...chart, region }));
  for (const generated of await generatedFrom(DEFAULT_GROUPS.fluentBitBlueprints, searching))
    yield { ...generated, layouts: only };
  if (!onFargate) yield* fargateCandidates(searching);

  // Many organisations deny the regions that they do not use.
  if (!region && cluster.partition === 'aws' && cluster.region !== CHART_REGION)
    yield* chartCandidates(identity, only).map((chart) => ({ ...chart, region: CHART_REGION, unlikely: true }));
}

/** In a group that clusters share, no line can be believed until this cluster has shown its pods. */
function chartCandidates(identity: Sampling['identity'], only: Layout[] | undefined): Candidate[] {
  if (!identity) return [];
  const byNamespace = fill(DEFAULT_GROUPS.fluentBitChartByNamespace, { namespace: identity.namespace });
  const head = 'fluentbit-kube.var.log.containers.';
  return [
    { group: DEFAULT_GROUPS.fluentBitChart, shared: true, layouts: only ?? [byStream(head), BY_MENTION] },
    { group: byNamespace, shared: true, layouts: only ?? [byStream('')] },
  ];
}

async function* fargateCandidates(searching: Searching): AsyncGenerator<Candidate> {
  const { cluster, settings, fargateGroups } = searching;
  const prefix = fill(DEFAULT_GROUPS.fargateBlueprints, { cluster: cluster.name });
  for (const group of (await fargateGroups()).slice(0, MAX_OF_A_KIND))
    yield { group, region: settings.region, shared: !group.startsWith(prefix) };
  yield* await generatedFrom(DEFAULT_GROUPS.fargateBlueprints, searching);
}

/** EKS Blueprints generates the end of a group's name. Older charts add a group for each namespace below it. */
async function generatedFrom(template: string, searching: Searching): Promise<Candidate[]> {
  const { cluster, groups, settings, identity } = searching;
  const prefix = { group: fill(template, { cluster: cluster.name }), region: settings.region, shared: false };
  const names = await groups.namesStarting(prefix);
  if (!names.ok) return [{ ...prefix, failure: names }];
  return names.value
    .filter((name) => [undefined, identity?.namespace].includes(name.split('/workload/')[1]))
    .slice(0, MAX_OF_A_KIND)
    .map((group) => ({ ...prefix, group }));
}

async function lookIn(candidate: Candidate, from: number, sampling: Sampling): Promise<Read<Found>> {
  const { group, shared, layouts } = candidate;
  const possible = layouts ? read(layouts) : await layoutsOf(candidate, sampling);
  if (!possible.ok) return possible;
  let refusal: Unread | undefined;
  for (const layout of possible.value) {
    const place = { ...addressOf(candidate), shared, layout };
    const { line, failure } = await probe(place, from, sampling);
    if (line) return read({ place, line });
    // Only an envelope's pattern is intricate enough to be refused where a plainer one would do.
    if (failure && (failure.reason !== 'failed' || layout.by !== 'envelope')) return refusal ?? failure;
    refusal ??= failure;
  }
  const detail = `The log group ${group} holds no line from Karpenter's controller since at least ${readableTime(from)}.`;
  return refusal ?? unread('silent', detail);
}

/** A shipper names all of its streams one way, so any pod's stream shows where the controller's would be. */
async function layoutsOf(address: Address, { groups }: Sampling): Promise<Read<Layout[]>> {
  const streams = await groups.latestStreams(address);
  if (!streams.ok && streams.reason !== 'denied') return streams;
  const names = itemsIfRead(streams).map(({ name }) => name);
  const heads = names.flatMap((name) => {
    const emitter = emitterOfStream(name);
    return emitter ? [name.slice(0, name.lastIndexOf(`${emitter.pod}_`))] : [];
  });
  const fixed = unique(heads.filter((head) => !head.endsWith(AFTER_NODE))).slice(0, MAX_OF_A_KIND);
  const byNode: Layout[] = heads.some((head) => head.endsWith(AFTER_NODE)) ? [{ by: 'node' }] : [];
  if (names.some((name) => name.endsWith(NODE_SUFFIX))) byNode.push(BY_OTEL_NODE);
  return read([...byNode, ...unique([...fixed, '']).map(byStream), BY_FLUENT_BIT, BY_OTEL, BY_MENTION]);
}

type Miss = Candidate & { failure: Unread };

/** What most needs mending comes first, and gives the reason. */
const URGENCY = ['failed', 'denied', 'silent', 'missing'];

function explain(misses: Miss[], { settings }: Sampling): NotFound {
  const isAbsent = ({ failure }: Miss): boolean => failure.code === 'no-such-group';
  const absent = misses.filter(isAbsent).map(({ group }) => group);
  const telling = misses
    .filter((miss) => !isAbsent(miss))
    .sort((a, b) => URGENCY.indexOf(a.failure.reason) - URGENCY.indexOf(b.failure.reason));
  const sentences = [
    ...telling.slice(0, 2).map(({ failure }) => failure.detail),
    absent.length > 1 ? `None of the log groups ${listed(absent)} exists.` : absent[0] && noSuchGroup(absent[0]).detail,
    settings.refusedTag &&
      `The tag ${LOG_GROUP_TAG} is ignored, because logs.allowedGroups does not allow ${clip(settings.refusedTag, 200)}.`,
  ];
  const likeliest = telling[0] ?? misses[0];
  return {
    failure: unread(telling[0]?.failure.reason ?? 'missing', sentences.filter(Boolean).join(' ')),
    lookout: likeliest && { ...addressOf(likeliest), shared: likeliest.shared, layout: BY_MENTION },
    spoilt: misses.some(({ failure }) => failure.reason === 'failed' && failure.code !== 'group-too-large'),
  };
}
