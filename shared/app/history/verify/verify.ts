/** Verifies a history, one chain at a time, and builds each timeline from the valid records. */
import type { KeyObject } from 'node:crypto';
import pMap, { pMapIterable } from 'p-map';
import { days, earliest, iso, latest, minutes, readableTime } from '../../../base/time.ts';
import { FLEET_CHAIN } from '../../../core/history/entry.ts';
import { slugOf } from '../../../core/model/cluster.ts';
import type { Digest } from '../storage/digest.ts';
import { type ObjectStore, READS_AT_ONCE } from '../storage/object-store.ts';
import { type ChainLink, dayOf, keyAt, openRecord, parseKey, predecessorOf } from '../storage/record.ts';
import { fingerprintOf } from '../storage/signer.ts';
import { type Chain, type ChainObject, checkChain, type Defect } from './check-chain.ts';
import { checkDigests, type DigestIndex } from './check-digests.ts';
import { type Listed, takeInventory } from './inventory.ts';
import { type HistorySelection, selectsChain } from './selection.ts';
import {
  addToTimeline,
  type EntrySummary,
  gapsIn,
  newTimeline,
  type Period,
  summaryOf,
  type Timeline,
} from './timeline.ts';
import { HIDDEN, type Problem, type Unsealed, type Verification } from './verification.ts';

/** Covers the difference between two functions' clocks, and the time to store a record's position. */
const SEALING_SLACK = minutes(5);
/** The reviewer's clock may be far worse. */
const CLOCK_SLACK = days(1);

export interface VerifyOptions {
  objectStore: ObjectStore;
  publicKey: KeyObject;
  selection: HistorySelection;
  /** There must be a digest at least this new. */
  mustReach?: number;
  now: number;
  progress?(what: 'digests' | 'records', done: number, total: number): void;
}

export interface Verified {
  verification: Verification;
  timelines: Timeline[];
  /** The requested period. An open start or end becomes the first or last audit. */
  period: Period;
}

export async function verifyHistory(options: VerifyOptions): Promise<Verified> {
  const { objectStore, publicKey, selection, mustReach, progress } = options;
  const firstDay = selection.since === undefined ? '' : dayOf(iso(selection.since));
  const wants = (chain: string): boolean => selectsChain(selection, chain);
  // Digests go first: a record that is written meanwhile is then merely unsealed.
  const index = await checkDigests({
    objectStore,
    publicKey,
    since: firstDay ? Date.parse(firstDay) - 1 : -Infinity,
    wants,
    progress: (done, total) => progress?.('digests', done, total),
  });
  const unwanted = [...index.anchors.keys()].filter((chain) => !wants(chain));
  const { folders, strays } = await takeInventory(objectStore, { openings: index.openings, firstDay, unwanted });
  // A chain too damaged to identify is named after its folder, and may be one that was asked for.
  const chains = (await chainsIn(folders, index, objectStore)).filter(([chain]) => wants(chain) || folders.has(chain));
  const total = chains.reduce((sum, [, listed]) => sum + listed.length, 0);

  const problems = [
    ...shortfall(index.newest, mustReach),
    ...index.problems.filter(({ chain }) => chain === null || wants(chain)),
    ...strays.map(strayProblem),
  ];
  const unsealed: Unsealed[] = [];
  const plans = await pMap(
    chains,
    async ([chain, listed]) => {
      const plan = planFor(chain, listed, index, options.now);
      return { plan, listed, timeline: await timelineBefore(plan, objectStore, selection) };
    },
    { concurrency: READS_AT_ONCE },
  );
  let done = 0;
  for (const { plan, listed, timeline } of plans) {
    const keys = new Set(listed.map(({ key }) => key));
    const read = (one: Listed): Promise<ChainObject<EntrySummary>> => {
      progress?.('records', ++done, total);
      return readObject(one, keys, objectStore);
    };
    const objects = pMapIterable(listed, read, { concurrency: READS_AT_ONCE });
    const result = await checkChain(plan, objects, (summary) => addToTimeline(timeline, summary, selection));
    for (const problem of result.problems) problems.push(problem);
    if (result.unsealed) unsealed.push(result.unsealed);
  }

  const timelines = plans.map(({ timeline }) => timeline);
  const period = periodOf(timelines, options);
  const verification: Verification = {
    schemaVersion: 1,
    intact: problems.length === 0,
    place: objectStore.place,
    keyFingerprint: fingerprintOf(publicKey),
    since: selection.since === undefined ? null : iso(selection.since),
    mustReach: mustReach === undefined ? null : iso(mustReach),
    sealedFrom: index.oldest?.at ?? null,
    sealedAt: index.newest?.at ?? null,
    chains: chains.length,
    records: total,
    digests: index.count,
    problems,
    unsealed,
    lapses: index.lapses,
    gaps: timelines.flatMap((timeline) => gapsIn(timeline, period).map((gap) => ({ cluster: timeline.chain, ...gap }))),
  };
  return { verification, timelines, period };
}

/** Every chain that a digest names or that has a folder, by name. */
async function chainsIn(
  folders: Map<string, Listed[]>,
  { anchors }: DigestIndex,
  objectStore: ObjectStore,
): Promise<[string, Listed[]][]> {
  const names = new Map([...anchors.keys()].map((chain) => [slugOf(chain), chain]));
  for (const [slug, [first]] of folders) {
    if (names.has(slug)) continue;
    const content = first && !first.marker ? await objectStore.read(first) : undefined;
    const claimed = content && openRecord(content)?.link.chain;
    names.set(slug, claimed !== undefined && slugOf(claimed) === slug ? claimed : slug);
  }
  return [...names].sort(([a], [b]) => (a < b ? -1 : 1)).map(([slug, chain]) => [chain, folders.get(slug) ?? []]);
}

/** Unless the newest digest is recent enough, records and digests could be deleted from the end together. */
function shortfall(newest: Digest | undefined, mustReach: number | undefined): Problem[] {
  const cut = (detail: string): Problem[] => [
    { kind: 'cut', of: 'digest', chain: null, sequences: null, key: null, detail },
  ];
  if (!newest) return cut('no digest is signed with this key, so nothing is proved');
  if (mustReach === undefined || Date.parse(newest.at) >= mustReach) return [];
  return cut(`the newest is from ${readableTime(newest.at)}, but the history must reach ${readableTime(mustReach)}`);
}

const strayProblem = (key: string): Problem => ({
  kind: 'forged',
  of: 'record',
  chain: null,
  sequences: null,
  key,
  detail: 'its name is not that of a record, but Athena would read it as one',
});

function planFor(chain: string, [oldest]: Listed[], { anchors, openings, newest }: DigestIndex, now: number): Chain {
  const opening = openings.get(chain);
  const due = (opening?.sequence ?? 0) + 1;
  const first = Math.max(1, Math.min(due, oldest?.sequence ?? due));
  const allSealedTo = newest && !newest.behind.includes(chain) ? Date.parse(newest.at) - SEALING_SLACK : -Infinity;
  return {
    chain,
    anchors: [...(anchors.get(chain)?.values() ?? [])].sort((a, b) => a.sequence - b.sequence),
    first,
    before: first === due ? opening : undefined,
    whyNotNew({ recordedAt }: ChainLink): string | undefined {
      if (Date.parse(recordedAt) > now + CLOCK_SLACK) return 'it is dated in the future';
      return Date.parse(recordedAt) < allSealedTo ? 'a later digest does not include it' : undefined;
    },
  };
}

/** Reads an object, and checks it against its own key. */
async function readObject(
  listed: Listed,
  keys: ReadonlySet<string>,
  objectStore: ObjectStore,
): Promise<ChainObject<EntrySummary>> {
  const { key, sequence } = listed;
  const flawed = (kind: Defect['kind'], detail: string): ChainObject<EntrySummary> => ({
    key,
    sequence,
    flaw: { kind, detail },
  });
  const content = listed.marker ? undefined : await objectStore.read(listed);
  if (!content) return flawed('missing', listed.marker ? HIDDEN : 'it is listed, but cannot be read');
  const record = openRecord(content);
  if (record?.key === key)
    return { key, sequence, link: record.link, hash: record.hash, summary: summaryOf(record.entry()) };

  const isMoved = record && (keys.has(record.key) || parseKey(record.key)?.hashStart === parseKey(key)?.hashStart);
  if (isMoved) return flawed('reordered', `its content belongs at ${record.key}`);
  const which = listed.version ? `version ${listed.version}` : 'it';
  return flawed('altered', `${which} does not have the hash that it was stored under`);
}

/** A cluster may have no record in the period. Its last audit before then says whether it should have had. */
async function timelineBefore(
  { chain, before }: Chain,
  objectStore: ObjectStore,
  selection: HistorySelection,
): Promise<Timeline> {
  const timeline = newTimeline(chain);
  for (let head = chain === FLEET_CHAIN ? undefined : before; head; ) {
    const content = await objectStore.read({ key: keyAt(chain, head) });
    const record = content && openRecord(content);
    if (record?.hash !== head.hash) break;
    const summary = summaryOf(record.entry());
    if (summary?.type === 'audit') {
      addToTimeline(timeline, summary, selection);
      break;
    }
    head = predecessorOf(record.link);
  }
  return timeline;
}

function periodOf(timelines: Timeline[], { selection: { since, until }, now }: VerifyOptions): Period {
  const times = timelines
    .flatMap(({ watched, newest }) => [...watched.flatMap(({ from, to }) => [from, to]), newest?.at])
    .map((time) => (time === undefined ? undefined : Date.parse(time)));
  const last = latest(times);
  const to =
    until === undefined ? Math.max(last ?? now, since ?? -Infinity) : Math.min(until, Math.max(now, last ?? now));
  return { from: iso(Math.min(since ?? earliest(times) ?? to, to)), to: iso(to) };
}
