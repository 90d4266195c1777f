/** The words that the page and the terminal share. */

import { unique } from '../../../base/collections.ts';
import { readableTime } from '../../../base/time.ts';
import type { Gap } from '../../../core/history/coverage.ts';
import { FLEET_CHAIN } from '../../../core/history/entry.ts';
import { labelOf, namedCluster } from '../../../core/model/cluster.ts';
import type { Problem, Sequences, Verification } from '../verify/verification.ts';

export const GAP_WORDS: Record<Gap['reason'], string> = { 'no-audit': 'no audit', blind: 'unreadable' };

export const count = (number: number): string => number.toLocaleString('en-US');

export const counted = (number: number, noun: string): string => `${count(number)} ${noun}${number === 1 ? '' : 's'}`;

/** Rounds down, so that only a cluster with no gap shows 100%. */
export const percent = (share: number): string => `${Math.floor(share * 10_000 + 1e-9) / 100}%`;

export const chainLabel = (chain: string): string =>
  chain === FLEET_CHAIN ? 'the fleet' : labelOf(namedCluster(chain));

/** `record 7`, or `digests 3 to 9`. */
export const numberedAs = (noun: string, { first, last }: Sequences): string =>
  first === last ? `${noun} ${first}` : `${noun}s ${first} to ${last}`;

export function problemSubject({ of, chain, sequences, key }: Problem): string {
  if (!sequences) return key ? 'a file' : `${of}s`;
  return chain === null ? numberedAs(of, sequences) : `${numberedAs(of, sequences)} of ${chainLabel(chain)}`;
}

export function digestsRead({ digests, sealedFrom, sealedAt }: Verification): string {
  const times = unique([sealedFrom, sealedAt].flatMap((time) => (time ? readableTime(time) : [])));
  return counted(digests, 'digest') + (times.length > 0 ? `, from ${times.join(' to ')}` : '');
}

export const unsealedCount = ({ unsealed }: Verification): number =>
  unsealed.reduce((sum, { sequences: { first, last } }) => sum + last - first + 1, 0);

export const reachNote = ({ mustReach, sealedAt }: Verification): string | undefined =>
  mustReach || !sealedAt
    ? undefined
    : 'The newest records could have been deleted unnoticed. Pass --until to check how far the history reaches.';
