/**
 * Writes the next digest. A record is sealed only if the table says that karpwatch wrote it, and the object store has
 * it and every record back to the last sealed one. Write access to just one cannot get a forgery signed.
 */

import type { KeyObject } from 'node:crypto';
import pMap from 'p-map';
import { unique } from '../../../base/collections.ts';
import { type Clock, iso } from '../../../base/time.ts';
import { type Authentic, DIGESTS, type Digest, digestKey, openDigest, signDigest } from '../storage/digest.ts';
import { type ObjectStore, READS_AT_ONCE, type Stored } from '../storage/object-store.ts';
import { type Head, keyAt, openRecord, predecessorOf } from '../storage/record.ts';
import { fingerprintOf, type Signer } from '../storage/signer.ts';

/** How far the digests have got. */
export interface Sealed {
  heads: Map<string, Head>;
  previous: Digest['previous'];
  /** The chains that the last digest did not finish. */
  behind: Set<string>;
  /** The number of the next digest. */
  next: number;
  /** How many digests have followed the last whole one. Infinite if there is none. */
  sinceWhole: number;
  /** The keys of those that claim to be the newest digests, and are not signed with the key. */
  impostors: string[];
}

/** What the table says of a chain. */
export interface ChainClaim {
  /** The newest record that has been written. */
  head: Head | undefined;
  /** Whether later ones are linked, and wait to be written. */
  writing: boolean;
}

export interface Sealing {
  objectStore: ObjectStore;
  signer: Signer;
  clock: Clock;
  /** Nothing is read after this. The chains that are left go first next time. */
  deadline: number;
  /** How many digests in a row may name only the heads that have moved. */
  maxPartial: number;
}

export interface Seal {
  digest: Digest;
  /** The chains that there was no time for. */
  unreached: string[];
}

/** Reads back from the newest digest to the last whole one. */
export async function lastSealed(objectStore: ObjectStore, publicKey: KeyObject): Promise<Sealed> {
  const listed: Stored[] = [];
  for await (const stored of objectStore.list(DIGESTS)) listed.push(stored);

  const recent: Authentic[] = [];
  for (const stored of listed.toReversed()) {
    const content = stored.marker ? undefined : await objectStore.read(stored);
    const opened = content && openDigest(content, publicKey);
    if (!opened || 'flaw' in opened || digestKey(opened.digest.sequence) !== stored.key) continue;
    recent.unshift(opened);
    if (opened.digest.whole) break;
  }

  const last = recent.at(-1);
  const [taken, impostors]: [Set<string>, string[]] = [new Set(listed.map(({ key }) => key)), []];
  let next = (last?.digest.sequence ?? 0) + 1;
  while (taken.has(digestKey(next))) impostors.push(digestKey(next++));
  return {
    heads: new Map(recent.flatMap(({ digest }) => digest.heads.map(({ chain, ...head }) => [chain, head]))),
    previous: last ? { sequence: last.digest.sequence, hash: last.hash } : null,
    behind: new Set(last?.digest.behind),
    next,
    sinceWhole: recent[0]?.digest.whole ? recent.length - 1 : Infinity,
    impostors,
  };
}

type Verdict = 'valid' | 'out of time' | { key: string; reason: string };

/** Follows a chain back from the claimed head, each record naming the one before, to the head that is sealed. */
async function trace(chain: string, claimed: Head, sealed: Head | undefined, sealing: Sealing): Promise<Verdict> {
  let head: Head | undefined = claimed;
  while (head && head.sequence > (sealed?.sequence ?? 0)) {
    if (sealing.clock.now() >= sealing.deadline) return 'out of time';
    const key = keyAt(chain, head);
    const content = await sealing.objectStore.read({ key });
    if (!content) return { key, reason: 'it was missing' };
    const record = openRecord(content);
    if (record?.hash !== head.hash || record.key !== key) return { key, reason: 'it was not what had been written' };
    head = predecessorOf(record.link);
    if (!head && record.link.sequence > 1) return { key, reason: 'it named no record before it' };
  }
  if (head?.hash === sealed?.hash) return 'valid';
  return { key: keyAt(chain, claimed), reason: 'it did not follow from the sealed records' };
}

/** `at` is from before the claims were read. Undefined if another sealer wrote this digest first. */
export async function seal(
  sealed: Sealed,
  { claims, at }: { claims: ReadonlyMap<string, ChainClaim>; at: number },
  sealing: Sealing,
): Promise<Seal | undefined> {
  const moved = new Map<string, Head>();
  const [broken, unreached]: [Digest['broken'], string[]] = [[], []];
  const inTurn = [...claims].sort(([a], [b]) => Number(sealed.behind.has(b)) - Number(sealed.behind.has(a)));
  await pMap(
    inTurn,
    async ([chain, { head }]) => {
      const before = sealed.heads.get(chain);
      if (!head || head.hash === before?.hash) return;
      const verdict = await trace(chain, head, before, sealing);
      if (verdict === 'valid') moved.set(chain, head);
      else if (verdict === 'out of time') unreached.push(chain);
      else broken.push({ chain, ...verdict });
    },
    { concurrency: READS_AT_ONCE },
  );

  const whole = sealed.sinceWhole >= sealing.maxPartial;
  const writing = inTurn.filter(([, claim]) => claim.writing).map(([chain]) => chain);
  const digest: Digest = {
    schemaVersion: 1,
    sequence: sealed.next,
    at: iso(at),
    previous: sealed.previous,
    keyFingerprint: fingerprintOf(sealing.signer.publicKey),
    whole,
    heads: [...(whole ? new Map([...sealed.heads, ...moved]) : moved)].map(([chain, head]) => ({ chain, ...head })),
    behind: unique([...writing, ...unreached]),
    broken,
  };
  const written = await sealing.objectStore.create(
    digestKey(digest.sequence),
    await signDigest(digest, sealing.signer),
  );
  return written ? { digest, unreached } : undefined;
}
