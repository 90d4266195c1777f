/** Holds `history verify` and `history report` to bounded memory and linear time, and a local run to its own size. */
import { join } from 'node:path';
import { generateHistory } from '../history/generated-history.ts';
import { bestTimes, karpwatch, peakMemory, run, scratchFolder, show } from './measure.ts';

const folder = scratchFolder();

/** A hundred clusters. A few sweeps are missed, so it takes a little over an hour for a hundred records. */
async function storeOf(records) {
  const store = join(folder, String(records));
  const written = await generateHistory(store, { clusters: 100, hours: Math.round(records / 98) });
  if (written < records) throw new Error(`the history has only ${written} records`);
  console.log(`${written} records`);
  return store;
}

const [small, large] = [await storeOf(10_000), await storeOf(100_000)];

for (const [name, flags] of Object.entries({ verify: [], report: ['--output', join(folder, 'page.html')] })) {
  const on = (store) => karpwatch('history', name, '--store', store, ...flags);
  const { stdout, stderr } = run(on(large));
  if (!stdout.includes('Intact')) throw new Error(`${name} did not find the history intact`);
  if (stderr.split('verified').length < 10) throw new Error(`${name} showed no progress`);

  const times = bestTimes({ small: on(small), large: on(large) }, 2);
  show(`${name}, 10,000 records`, times.small, 'ms');
  show(`${name}, 100,000 records`, times.large, 'ms');
  show(`${name}, 100,000 / 10,000`, times.large / times.small, 'x', 12);
  show(`${name}, peak memory for 100,000`, peakMemory(on(large)), 'MB', 300);
}

const auditInto = (store) =>
  karpwatch('audit', '--snapshot', 'examples/fleet/storefront/cluster.yaml', '--store', store);
const runs = bestTimes({ fresh: auditInto(join(folder, 'fresh')), large: auditInto(large) }, 5);
show('audit --store, 100,000 records / a new store', runs.large / runs.fresh, 'x', 2);
