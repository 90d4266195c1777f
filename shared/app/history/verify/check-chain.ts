/**
 * Judges the objects of one chain. A digest vouches for a head, and each vouched record for the one before it, so
 * the chain is judged a stretch at a time, from one sealed head to the next. A fault spoils only its own stretch.
 */
import { type Head, keyAt, type Link, predecessorOf } from '../storage/record.ts';
import { only, type Problem, type Sequences, type Unsealed } from './verification.ts';

export type Flaw = Pick<Problem, 'kind' | 'detail'>;

/** An object that is filed in the chain, under the number in its key. */
export type Filed<T> = { key: string; sequence: number } & (
  | { flaw: Flaw }
  | { flaw?: undefined; link: Link; hash: string; gist: T }
);

type Sound<T> = Extract<Filed<T>, { link: Link }>;

export interface Chain {
  chain: string;
  /** The sealed heads, oldest first. */
  anchors: Head[];
  /** The number of the first record that must be there. */
  first: number;
  /** The record before that one, if it is known. */
  before: Head | undefined;
  /** Why a record that no digest covers cannot be one of the newest, if it cannot. */
  whyNotNew(link: Link): string | undefined;
}

export interface Judged {
  problems: Problem[];
  unsealed: Unsealed | undefined;
}

const UNPROVEN: Flaw = { kind: 'unproven', detail: 'the fault that follows cuts the link to the digest' };

const forged = (detail: string): Flaw => ({ kind: 'forged', detail });
const isSound = <T>(filed: Filed<T>): filed is Sound<T> => !filed.flaw;
const soleSound = <T>(rivals: Filed<T>[] = []): Sound<T> | undefined =>
  rivals.length === 1 ? rivals.find(isSound) : undefined;

/** `accept` gets the gist of each record that is not at fault itself, in order. */
export async function checkChain<T>(
  { chain, anchors, first, before, whyNotNew }: Chain,
  objects: AsyncIterable<Filed<T>>,
  accept: (gist: T) => void,
): Promise<Judged> {
  const judged: Judged = { problems: [], unsealed: undefined };
  const rejected = new Set<string | null>();
  let [next, previousHash] = [first, before?.hash];
  /** The start of this stretch, which has been let go. It is vouched for if the record after it is. */
  let released: Sequences | undefined;

  function flag(flaw: Flaw, sequences: Sequences, key: string | null): void {
    const last = judged.problems.at(-1);
    const isRun = flaw === UNPROVEN || flaw.kind === 'cut' || (flaw.kind === 'missing' && flaw.detail === last?.detail);
    if (isRun && last?.kind === flaw.kind && last.sequences?.last === sequences.first - 1)
      Object.assign(last, { sequences: { first: last.sequences.first, last: sequences.last }, key: null });
    else judged.problems.push({ ...flaw, of: 'record', chain, sequences, key });
  }

  function skipTo(sequence: number, vouched: Map<number, Head>, atEnd: boolean): void {
    if (sequence <= next) return;
    const head = sequence - 1 === next ? vouched.get(next) : undefined;
    const flaw: Flaw = atEnd
      ? { kind: 'cut', detail: 'a digest shows that the chain went this far' }
      : { kind: 'missing', detail: 'later records exist' };
    flag(flaw, { first: next, last: sequence - 1 }, head ? keyAt(chain, head) : null);
    [next, previousHash] = [sequence, vouched.get(sequence - 1)?.hash];
  }

  function faultOf({ hash, link }: Sound<T>, head: Head | undefined, isSealed: boolean): Flaw | undefined {
    if (head && head.hash !== hash) return forged('the digests vouch for another record of this number');
    const follows = previousHash ? link.previousHash === previousHash : head || !rejected.has(link.previousHash);
    if (!follows) return forged('it does not follow from the genuine record before it');
    const why = isSealed ? undefined : whyNotNew(link);
    return why ? forged(why) : undefined;
  }

  function judge(stretch: Map<number, Filed<T>[]>, anchor: Head | undefined, atEnd: boolean): void {
    const vouched = vouchedIn(stretch, anchor);
    if (released && !vouched.has(released.last)) flag(UNPROVEN, released, null);
    released = undefined;
    for (const [sequence, rivals] of stretch) {
      skipTo(sequence, vouched, false);
      const head = vouched.get(sequence);
      let genuine: Sound<T> | undefined;
      for (const filed of continuedFirst(rivals, stretch.get(sequence + 1))) {
        if (isSound(filed) && filed.hash === genuine?.hash) continue;
        const flaw = isSound(filed)
          ? (faultOf(filed, head, anchor !== undefined) ?? (genuine && forged('another record has this number')))
          : filed.flaw;
        if (flaw) flag(flaw, only(sequence), filed.key);
        if (flaw && isSound(filed)) rejected.add(filed.hash);
        else if (isSound(filed)) genuine = filed;
      }
      if (genuine) keep(genuine, anchor !== undefined);
      if (genuine && anchor && !head) flag(UNPROVEN, only(sequence), null);
      [next, previousHash] = [sequence + 1, head?.hash ?? genuine?.hash];
    }
    if (anchor) skipTo(anchor.sequence + 1, vouched, atEnd);
    stretch.clear();
  }

  function keep({ sequence, link, gist }: Sound<T>, isSealed: boolean): void {
    accept(gist);
    if (isSealed) return;
    judged.unsealed ??= { chain, sequences: only(sequence), recordedFrom: link.recordedAt };
    judged.unsealed.sequences.last = sequence;
  }

  /** Lets go of the oldest record if it is linked on both sides, so that a long stretch need not be held. */
  function release(stretch: Map<number, Filed<T>[]>, isSealed: boolean): void {
    const [oldest, successor] = [next, next + 1].map((sequence) => soleSound(stretch.get(sequence)));
    if (!oldest || successor?.link.previousHash !== oldest.hash || faultOf(oldest, undefined, isSealed)) return;
    if (isSealed) released = { first: released?.first ?? next, last: next };
    keep(oldest, isSealed);
    stretch.delete(next);
    [next, previousHash] = [next + 1, oldest.hash];
  }

  const stretch = new Map<number, Filed<T>[]>();
  const ahead = anchors.filter(({ sequence }) => sequence >= first).reverse();
  for await (const filed of objects) {
    while ((ahead.at(-1)?.sequence ?? Infinity) < filed.sequence) judge(stretch, ahead.pop(), false);
    if (filed.sequence > next + 1) release(stretch, ahead.length > 0);
    stretch.set(filed.sequence, [...(stretch.get(filed.sequence) ?? []), filed]);
  }
  while (ahead.length > 0) judge(stretch, ahead.pop(), true);
  judge(stretch, undefined, true);
  return judged;
}

/** Follows the links back from a sealed head, for as long as each record is there. */
function vouchedIn<T>(stretch: Map<number, Filed<T>[]>, anchor: Head | undefined): Map<number, Head> {
  const vouched = new Map<number, Head>();
  for (let head = anchor; head; ) {
    const { sequence, hash }: Head = head;
    vouched.set(sequence, head);
    const genuine = stretch
      .get(sequence)
      ?.filter(isSound)
      .find((filed) => filed.hash === hash);
    head = genuine && predecessorOf(genuine.link);
  }
  return vouched;
}

/** Of two records with one number and no digest to choose, the one that the chain goes on from is the likelier. */
function continuedFirst<T>(rivals: Filed<T>[], successors: Filed<T>[] = []): Filed<T>[] {
  const named = successors.filter(isSound).map(({ link }) => link.previousHash);
  const isContinued = (filed: Filed<T>): number => Number(isSound(filed) && named.includes(filed.hash));
  return rivals.toSorted((a, b) => isContinued(b) - isContinued(a));
}
