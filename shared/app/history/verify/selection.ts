/** The part of a history that a question is about. */
import { matchesAny } from '../../../base/wildcards.ts';
import { FLEET_CHAIN } from '../../../core/history/entry.ts';
import { namedCluster } from '../../../core/model/cluster.ts';

export const EVENT_TYPES = [
  'finding',
  'audit',
  'version',
  'silence',
  'delivery',
  'discovery',
  'configuration',
] as const;

export interface HistorySelection {
  since?: number;
  until?: number;
  /** Names or ARNs, in which * is a wildcard. */
  cluster?: string[];
  account?: string[];
}

function isSelected({ cluster, account }: HistorySelection, clusterId: string): boolean {
  const named = namedCluster(clusterId);
  return matchesAny([named.name, named.id], cluster) && matchesAny([named.account], account);
}

/** The fleet's chain has silences and discoveries that may concern any cluster. */
export const selectsChain = (selection: HistorySelection, chain: string): boolean =>
  chain === FLEET_CHAIN || isSelected(selection, chain);

export const isWithin = ({ since = -Infinity, until = Infinity }: HistorySelection, time: string): boolean =>
  Date.parse(time) >= since && Date.parse(time) <= until;
