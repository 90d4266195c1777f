/** Checks the digests, newest first, and gathers what the authentic ones vouch for. */
import type { KeyObject } from 'node:crypto';
import { pMapIterable } from 'p-map';
import { readableTime } from '../time.ts';
import { DIGESTS, type Digest, digestKey, type Opened, openDigest, sequenceOfDigest } from './digest.ts';
import { type Head, parseKey } from './record.ts';
import { READS_AT_ONCE, type Shelf, type Stored } from './shelf.ts';
import { HIDDEN, only, type Problem } from './verification.ts';

const FLAWS = { altered: 'its signature does not hold', forged: 'it is signed with another key' };

export interface Vouched {
  newest: Digest | undefined;
  count: number;
  /** By chain, then by number: each record that a digest names. */
  anchors: Map<string, Map<number, Head>>;
  /** By chain, its head when the period began. */
  openings: Map<string, Head>;
  problems: Problem[];
}

interface Reading {
  shelf: Shelf;
  publicKey: KeyObject;
  /** Reading stops at the first whole digest that is no newer than this. */
  since: number;
  progress(done: number, total: number): void;
}

export async function checkDigests({ shelf, publicKey, since, progress }: Reading): Promise<Vouched> {
  const listed: Stored[] = [];
  for await (const stored of shelf.list(DIGESTS)) listed.push(stored);

  const vouched: Vouched = { newest: undefined, count: 0, anchors: new Map(), openings: new Map(), problems: [] };
  const open = async (stored: Stored): Promise<[Stored, Opened | undefined]> => {
    const content = stored.marker ? undefined : await shelf.read(stored);
    return [stored, content && openDigest(content, publicKey)];
  };
  let [named, lowest]: [Digest['previous'], number] = [null, 1];
  for await (const [{ key }, opened] of pMapIterable(listed.toReversed(), open, { concurrency: READS_AT_ONCE })) {
    progress(++vouched.count, listed.length);
    const sequence = sequenceOfDigest(key);
    const flag = (kind: Problem['kind'], detail: string): number =>
      vouched.problems.push({
        kind,
        of: 'digest',
        chain: null,
        sequences: sequence ? only(sequence) : null,
        key,
        detail,
      });

    if (!opened) flag('missing', HIDDEN);
    else if (!sequence) flag('forged', 'no digest is named so');
    else if ('flaw' in opened) flag(opened.flaw, FLAWS[opened.flaw]);
    else if (opened.digest.sequence !== sequence) flag('reordered', `it holds digest ${opened.digest.sequence}`);
    else {
      const { digest, hash } = opened;
      if (named?.sequence === sequence && named.hash !== hash) flag('forged', 'the next digest names another');
      named = digest.previous;
      const isEarlier = Date.parse(digest.at) <= since;
      gather(digest, isEarlier, vouched);
      if (isEarlier && digest.whole) {
        lowest = sequence;
        break;
      }
    }
  }
  vouched.problems = [...holesIn(listed, lowest, vouched.newest?.sequence ?? 0), ...vouched.problems.reverse()];
  return vouched;
}

function gather(digest: Digest, isEarlier: boolean, vouched: Vouched): void {
  vouched.newest ??= digest;
  for (const { chain, ...head } of digest.heads) {
    if (isEarlier && !vouched.openings.has(chain)) vouched.openings.set(chain, head);
    const anchors = vouched.anchors.get(chain) ?? new Map<number, Head>();
    vouched.anchors.set(chain, anchors.set(head.sequence, head));
  }
  for (const { chain, key, reason } of isEarlier ? [] : digest.broken) {
    if (!vouched.anchors.has(chain)) vouched.anchors.set(chain, new Map());
    const sequence = parseKey(key)?.sequence;
    const detail = `the sealer refused it at ${readableTime(digest.at)}: ${reason}`;
    vouched.problems.push({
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
