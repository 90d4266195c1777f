import { announce, type Outcome } from '../../core/decision/announce.ts';
import { notAfter } from '../../core/decision/clock-errors.ts';
import { type Circumstances, decide, decideDeparture } from '../../core/decision/decide.ts';
import type { Audience } from '../../core/decision/outbox-item.ts';
import { inForce, selectsCluster } from '../../core/findings/silence.ts';
import { Tally } from '../../core/matching/aggregator.ts';
import { clusterSchema } from '../../core/model/cluster.ts';
import { commit, type Recollection } from '../../io/store/cluster-records.ts';
import type { Table } from '../../io/store/table.ts';
import type { Source } from './source.ts';

export interface Audit
  extends Pick<Circumstances, 'rulebook' | 'trigger' | 'sweepInterval' | 'upgradingTo' | 'target'> {
  source: Source;
  /** A table, and what it holds for the cluster. Without one, nothing is remembered and nothing is owed. */
  store?: Recollection & { table: Table };
  /** Who hears, besides the history. */
  audiences?: readonly Audience[];
}

/** Read, decide, commit. The Lambdas and the command line both come through here; sending is the caller's next step. */
export async function audit({ source, rulebook, trigger, store, audiences = [], ...rest }: Audit): Promise<Outcome> {
  const { origin } = source;
  // An EKS cluster has fields that no published format does.
  const cluster = clusterSchema.parse(source.cluster);
  const before = store?.before && notAfter(Date.now(), store.before);
  const tally = new Tally(rulebook.listeners);
  const reading = await source.read(before, tally);

  const at = ('at' in reading ? reading.at : undefined) ?? Date.now();
  const silences = inForce(store?.silences ?? [], at).filter(({ match }) => selectsCluster(match, cluster));
  const circumstances = {
    ...rest,
    cluster,
    origin,
    at,
    rulebook,
    trigger,
    before,
    silences,
    remembers: store !== undefined,
  };
  const decision =
    'departed' in reading ? decideDeparture(reading, circumstances) : decide(reading, tally, circumstances);
  const outcome = announce(decision, circumstances, audiences);

  if (store) await commit(store.table, outcome.memory, outcome.letters);
  return outcome;
}
