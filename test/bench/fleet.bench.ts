/** The real functions under simulated latency and quotas: what a cluster costs, and whether 1,000 keep up. */
import { readFileSync } from 'node:fs';
import { parseJson, unique } from '../../shared/text.ts';
import { hours, minutes, seconds } from '../../shared/time.ts';
import { run, show } from './measure.ts';
import { HOME, simulate } from './simulation/fleet.ts';
import { monthlyCost, NAT_GATEWAY, standingCost } from './simulation/prices.ts';

const INTERVAL = minutes(5);
const PRICED_CLUSTERS = 20;

run(['npm', 'run', 'package']);
const template = JSON.parse(readFileSync('.serverless/cloudformation-template-update-stack.json', 'utf8'));

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const healthy = (count, placeOf = () => HOME) =>
  Array.from({ length: count }, (_, index) => ({ name: `cluster-${index}`, ...placeOf(index) }));
const accountNumber = (index) => String(100_000_000_000 + index);

async function measured(scenario, warmUp, span) {
  const fleet = simulate(template, scenario);
  await fleet.runFor(warmUp);
  return fleet.runFor(span).finally(fleet.stop);
}

async function measureCost() {
  const idle = await measured({ clusters: [], nodes: 0 }, hours(1), hours(1));
  const busy = await measured({ clusters: healthy(PRICED_CLUSTERS), nodes: 100 }, hours(1), hours(1));
  if (busy.log.some((line) => line.includes('firing'))) throw new Error('the priced clusters are not healthy');
  const perAudit = (what) => ((busy.counts[what] ?? 0) - (idle.counts[what] ?? 0)) / busy.audits.length;
  const services = Object.keys(busy.counts).filter((what) => what.endsWith(' calls'));
  show('AWS calls an audit, with discovery and history', sum(services.map(perAudit)), 'x');
  show('Kubernetes requests an audit', perAudit('Kubernetes requests'), '', 20);

  const [fixed, total] = [monthlyCost(idle), monthlyCost(busy)];
  const perCluster = Object.keys(total).map((what) => [what, (total[what] - fixed[what]) / PRICED_CLUSTERS]);
  for (const [what, cost] of perCluster) show(`  ${what}`, cost, 'USD');
  show('a healthy 100-node cluster, a month', sum(perCluster.map(([, cost]) => cost)), 'USD', 0.2);

  const metrics = unique(
    idle.log.flatMap((line) => parseJson(line)?._aws?.CloudWatchMetrics[0].Metrics.map(({ Name }) => Name) ?? []),
  );
  const standing = { ...standingCost(template, metrics.length), schedules: sum(Object.values(fixed)) };
  for (const [what, cost] of Object.entries(standing)) show(`  ${what}`, cost, 'USD');
  show('the stack itself, a month', sum(Object.values(standing)), 'USD');
  show('a NAT gateway, if the function joins a VPC', NAT_GATEWAY, 'USD');

  const thinking = (busy.processorTime - idle.processorTime) / busy.audits.length;
  show('processor time an audit', thinking, 'ms');
  return thinking;
}

async function measureGrowth() {
  const timeOf = async (clusters) => (await measured({ clusters, nodes: 5 }, INTERVAL, INTERVAL)).processorTime;
  const spread = (index) => ({ ...HOME, account: accountNumber(Math.floor(index / 20)) });
  show('1,000 clusters / 100', (await timeOf(healthy(1000, spread))) / (await timeOf(healthy(100, spread))), 'x', 12);
  const erroring = (events) => healthy(5).map((cluster) => ({ ...cluster, errorEvery: INTERVAL / events }));
  show('5,000 log events an audit / 500', (await timeOf(erroring(5000))) / (await timeOf(erroring(500))), 'x', 12);
}

async function measureThousand(thinking) {
  const troubled = { account: accountNumber(0), region: 'eu-central-1', errorEvery: seconds(5) };
  const elsewhere = (index) => ({
    account: accountNumber(1 + (index % 49)),
    region: ['us-east-1', 'eu-west-1'][index % 2],
  });
  const clusters = healthy(1000, (index) => ({
    ...(index < 200 ? troubled : elsewhere(index)),
    hangs: index % 20 === 7,
  }));
  const reachable = clusters.filter(({ hangs }) => !hangs);

  const fleet = simulate(template, { clusters, nodes: 5, thinking });
  const sweeps = [];
  for (let count = 0; count < hours(1) / INTERVAL; count++) sweeps.push(await fleet.runFor(INTERVAL));
  fleet.stop();

  const unaudited = sweeps.map(({ log }) => {
    const whole = log.map(parseJson).filter((line) => line?.message === 'audited' && line.unread.length === 0);
    const names = new Set(whole.map(({ cluster }) => cluster.split('/')[1]));
    return reachable.filter(({ name }) => !names.has(name)).length;
  });
  const lastEnd = sweeps
    .flatMap(({ audits }) => audits)
    .reduce((most, { endedAt, eventId }) => Math.max(most, endedAt - Number(eventId)), 0);
  const counted = (what) => sum(sweeps.map(({ counts }) => counts[what] ?? 0));
  show('last audit of a sweep, after its tick', lastEnd / 1000, 's', INTERVAL / 1000);
  show('reachable clusters not read whole, first sweep', unaudited[0], '', 0);
  show('reachable clusters not read whole, later', Math.max(...unaudited.slice(1)), '', 0);
  show('messages waiting when a sweep begins', Math.max(...sweeps.map(({ backlog }) => backlog)), '', 0);
  show('failed messages, and overrun deadlines', counted('failed messages') + counted('overruns'), '', 0);
  show(
    'calls throttled, of 1,000 to logs and EKS',
    (1000 * counted('throttled calls')) / (counted('logs calls') + counted('eks calls')),
    '',
  );
  const warned = new Set(
    sweeps.flatMap(({ log }) =>
      log
        .map(parseJson)
        .filter((line) => line?.rule === 'ec2-quota-exceeded')
        .map(({ cluster }) => cluster),
    ),
  );
  show('erroring clusters with no finding', 200 - warned.size, '', 0);
}

const thinking = await measureCost();
await measureGrowth();
await measureThousand(thinking);
