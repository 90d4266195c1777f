/** Holds `history verify` and `history report` to bounded memory and linear time, and sealing to the size of what is new. */
import { join } from 'node:path';
import { newPrivateKey, signerWith } from '../../shared/app/history/storage/local-signer.ts';
import { keyAt, link } from '../../shared/app/history/storage/record.ts';
import { lastSealed, seal } from '../../shared/app/history/write/seal.ts';
import { iso, systemClock } from '../../shared/base/time.ts';
import { generateHistory } from '../app/history/generated-history.ts';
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

/** Seals two new records in each of 1,000 chains, in an object store whose reads are as slow as S3's can be. */
async function timeSeal(readTime) {
  const [files, claims, at] = [new Map(), new Map(), Date.now()];
  for (let index = 0; index < 2000; index++) {
    const chain = `cluster-${index % 1000}`;
    const { line, head } = link(
      chain,
      { type: 'configuration', at: iso(at), settings: {} },
      claims.get(chain)?.head,
      at,
    );
    files.set(keyAt(chain, head), Buffer.from(line));
    claims.set(chain, { head, writing: false });
  }
  const read = ({ key }) => systemClock.sleep(readTime).then(() => files.get(key));
  const [objectStore, signer] = [{ list: () => [], read, create: () => true }, signerWith(newPrivateKey())];
  const start = performance.now();
  const sealing = { objectStore, signer, clock: systemClock, deadline: Infinity, maxPartial: 0 };
  const { digest } = await seal(await lastSealed(objectStore, signer.publicKey), { claims, at }, sealing);
  if (digest.heads.length < 1000) throw new Error('the digest left chains out');
  return performance.now() - start;
}

show('seal of 1,000 chains, at 50 ms a read', await timeSeal(50), 'ms');
