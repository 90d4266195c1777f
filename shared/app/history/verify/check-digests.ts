/** Checks the digests, newest first, and indexes the heads that the authentic ones name. */
import type { KeyObject } from 'node:crypto';
import { pMapIterable } from 'p-map';
import { hours, readableTime } from '../../../base/time.ts';
import { DIGESTS, type Digest, digestKey, type Opened, openDigest, sequenceOfDigest } from '../storage/digest.ts';
import { type ObjectStore, READS_AT_ONCE, type Stored } from '../storage/object-store.ts';
import { type Head, parseKey } from '../storage/record.ts';
import { HIDDEN, only, type Problem, type Verification } from './verification.ts';

/** A deployment's digests are hourly, and one may be late. */
export const SEALED_WITHIN = hours(2);

const FLAWS = { altered: 'its signature is invalid', forged: 'it is signed with another key' };

export interface DigestIndex {
  newest: Digest | undefined;
  oldest: Digest | undefined;
  count: number;
  /** By chain, then by number: each record that a digest names. A chain that is not wanted has none. */
  anchors: Map<string, Map<number, Head>>;
  /** By chain, its head when the period began. */
  openings: Map<string, Head>;
  lapses: Verification['lapses'];
  problems: Problem[];
}

interface DigestOptions {
  objectStore: ObjectStore;
  publicKey: KeyObject;
  /** Reading stops at the first full digest that is no newer than this. */
  since: number;
  wants(chain: string): boolean;
  progress(done: number, total: number): void;
}

export async function checkDigests({
  objectStore,
  publicKey,
  since,
  wants,
  progress,
}: DigestOptions): Promise<DigestIndex> {
  const listed: Stored[] = [];
  for await (const stored of objectStore.list(DIGESTS)) listed.push(stored);

  const index: DigestIndex = {
    newest: undefined,
    oldest: undefined,
    count: 0,
    lapses: [],
    anchors: new Map(),
    openings: new Map(),
    problems: [],
  };
  const open = async (stored: Stored): Promise<[Stored, Opened | undefined]> => {
    const content = stored.marker ? undefined : await objectStore.read(stored);
    return [stored, content && openDigest(content, publicKey)];
  };
  let [named, lowest]: [Digest['previous'], number] = [null, 1];
  for await (const [{ key }, opened] of pMapIterable(listed.toReversed(), open, { concurrency: READS_AT_ONCE })) {
    progress(++index.count, listed.length);
    const sequence = sequenceOfDigest(key);
    const flag = (kind: Problem['kind'], detail: string): number =>
      index.problems.push({
        kind,
        of: 'digest',
        chain: null,
        sequences: sequence ? only(sequence) : null,
        key,
        detail,
      });

    if (!opened) flag('missing', HIDDEN);
    else if (!sequence) flag('forged', 'its name is not that of a digest');
    else if ('flaw' in opened) flag(opened.flaw, FLAWS[opened.flaw]);
    else if (opened.digest.sequence !== sequence) flag('reordered', `it contains digest ${opened.digest.sequence}`);
    else {
      const { digest, hash } = opened;
      if (named?.sequence === sequence && named.hash !== hash) flag('forged', 'the next digest names a different one');
      named = digest.previous;
      const isEarlier = Date.parse(digest.at) <= since;
      noteLapse(digest, index);
      gather(digest, index, { isEarlier, wants });
      if (isEarlier && digest.whole) {
        lowest = sequence;
        break;
      }
    }
  }
  index.problems = [...holesIn(listed, lowest, index.newest?.sequence ?? 0), ...index.problems.reverse()];
  return index;
}

/** Someone who can delete digests and rewrite the table can get a false history sealed, but cannot backdate it. */
function noteLapse({ at, whole }: Digest, { oldest: next, lapses }: DigestIndex): void {
  // A local store has no schedule, and never two full digests in a row.
  if (whole && next?.whole && Date.parse(next.at) - Date.parse(at) > SEALED_WITHIN)
    lapses.unshift({ from: at, to: next.at });
}

function gather(
  digest: Digest,
  index: DigestIndex,
  { isEarlier, wants }: Pick<DigestOptions, 'wants'> & { isEarlier: boolean },
): void {
  index.newest ??= digest;
  index.oldest = digest;
  for (const { chain, ...head } of digest.heads) {
    if (isEarlier && !index.openings.has(chain)) index.openings.set(chain, head);
    const anchors = index.anchors.get(chain) ?? new Map<number, Head>();
    index.anchors.set(chain, wants(chain) ? anchors.set(head.sequence, head) : anchors);
  }
  for (const { chain, key, reason } of isEarlier ? [] : digest.broken) {
    if (!index.anchors.has(chain)) index.anchors.set(chain, new Map());
    const sequence = parseKey(key)?.sequence;
    const detail = `the sealer refused it at ${readableTime(digest.at)}: ${reason}`;
    index.problems.push({
      kind: 'broken',
      of: 'record',
      chain,
      sequences: sequence ? only(sequence) : null,
      key,
      detail,
    });
  }
}

/** Digests are numbered with no gaps. */
function holesIn(listed: Stored[], lowest: number, highest: number): Problem[] {
  const holes: Problem[] = [];
  let first = lowest;
  for (const sequence of listed.flatMap(({ key }) => sequenceOfDigest(key) ?? [])) {
    if (sequence < first || sequence > highest) continue;
    const last = sequence - 1;
    if (first <= last) {
      const key = first === last ? digestKey(first) : null;
      holes.push({
        kind: 'missing',
        of: 'digest',
        chain: null,
        sequences: { first, last },
        key,
        detail: 'later ones exist',
      });
    }
    first = sequence + 1;
  }
  return holes;
}
