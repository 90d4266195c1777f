import type { Trigger } from '../history/record.ts';
import type { Rulebook } from '../rules/rulebook.ts';
import { Tally } from '../rules/sightings.ts';
import type { Destination, Memory, Store } from '../store/store.ts';
import { announce, type Outcome } from './announce.ts';
import { decide, decideDeparture } from './decide.ts';
import type { Source } from './source.ts';

export interface Audit {
  source: Source;
  rulebook: Rulebook;
  trigger: Trigger;
  /** Without one, nothing is remembered and nothing is owed. */
  store?: Store;
  destinations?: readonly Destination[];
  /** What the store holds for the cluster. */
  before?: Memory;
}

/** Read, decide, commit. The Lambdas and the command line both come through here; sending is the caller's next step. */
export async function audit({
  source,
  rulebook,
  trigger,
  store,
  before,
  destinations = ['history'],
}: Audit): Promise<Outcome> {
  const tally = new Tally(rulebook.listeners);
  const reading = await source.read(before, tally);

  const at = ('at' in reading ? reading.at : undefined) ?? Date.now();
  const circumstances = {
    cluster: source.cluster,
    origin: source.origin,
    at,
    rulebook,
    trigger,
    before,
    remembers: store !== undefined,
  };
  const decision =
    'departed' in reading ? decideDeparture(reading, circumstances) : decide(reading, tally, circumstances);
  const outcome = announce(decision, circumstances, destinations);

  await store?.commit(outcome.memory, outcome.letters);
  return outcome;
}
