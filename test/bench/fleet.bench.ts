/** Whether the real functions keep up with 1,000 clusters, under simulated latency and quotas. */
import { parseJson } from '../../shared/base/json.ts';
import { hours, minutes, seconds } from '../../shared/base/time.ts';
import { show } from './measure.ts';
import { clustersIn, HOME, packagedTemplate, simulate, sum } from './simulation/fleet.ts';

const INTERVAL = minutes(5);
const ERRORING = 200;
/** In milliseconds: more than cost.bench.ts measures for 100 nodes, which these clusters are too small to take. */
const THINKING = 60;

const template = packagedTemplate();
const accountNumber = (index) => String(100_000_000_000 + index);

async function measureThousand() {
  const troubled = { account: accountNumber(0), region: 'eu-central-1', errorEvery: seconds(5) };
  const elsewhere = (index) => ({
    account: accountNumber(1 + (index % 49)),
    region: index % 2 ? 'us-east-1' : 'eu-west-1',
  });
  const clusters = clustersIn(1000, (index) => ({
    ...(index < ERRORING ? troubled : elsewhere(index)),
    hangs: index % 20 === 7,
  }));
  const reachable = clusters.filter(({ hangs }) => !hangs);

  const fleet = simulate(template, { clusters, nodes: 5, thinking: THINKING });
  const [sweeps, warned] = [[], new Set()];
  while (sweeps.length < hours(1) / INTERVAL) {
    const { log, audits, counts, backlog } = await fleet.runFor(INTERVAL);
    const lines = log.map(parseJson).filter(Boolean);
    const namesOf = (some) => new Set(some.map(({ cluster }) => cluster.split('/')[1]));
    const audited = namesOf(lines.filter(({ message, unread }) => message === 'audited' && unread.length === 0));
    for (const name of namesOf(lines.filter(({ rule }) => rule === 'ec2-quota-exceeded'))) warned.add(name);
    console.error(`sweep ${sweeps.length + 1}: ${audited.size} of ${reachable.length} read whole`);
    sweeps.push({
      counts,
      backlog,
      missed: reachable.filter(({ name }) => !audited.has(name)).length,
      took: Math.max(...audits.map(({ endedAt, eventId }) => endedAt - Number(eventId))),
    });
  }
  fleet.stop();

  const worst = (figure) => Math.max(...sweeps.map((sweep) => sweep[figure]));
  const counted = (...kinds) => sum(kinds.flatMap((what) => sweeps.map(({ counts }) => counts[what] ?? 0)));
  show("from a tick to its last audit's end, at worst", worst('took') / 1000, 's', INTERVAL / 1000);
  show('reachable clusters not read whole, at worst', worst('missed'), '', 0);
  show('messages waiting at a tick, at worst', worst('backlog'), '', 0);
  show('failed messages, and overrun deadlines', counted('failed messages', 'overruns'), '', 0);
  show('erroring clusters with no finding', ERRORING - warned.size, '', 0);
  show('share of calls throttled', counted('throttled calls') / counted('logs calls', 'eks calls', 'sns calls'), 'x');
}

async function timeOfASweep(clusters) {
  const fleet = simulate(template, { clusters, nodes: 5 });
  await fleet.runFor(2 * INTERVAL);
  return (await fleet.runFor(INTERVAL).finally(fleet.stop)).processorTime;
}

async function measureGrowth() {
  const spread = (count) => clustersIn(count, (index) => ({ ...HOME, account: accountNumber(Math.floor(index / 20)) }));
  const erroring = (events) => clustersIn(5, () => ({ ...HOME, errorEvery: INTERVAL / events }));
  show('500 clusters / 50', (await timeOfASweep(spread(500))) / (await timeOfASweep(spread(50))), 'x', 12);
  show(
    '3,000 log events an audit / 300',
    (await timeOfASweep(erroring(3000))) / (await timeOfASweep(erroring(300))),
    'x',
    12,
  );
}

await measureThousand();
await measureGrowth();
