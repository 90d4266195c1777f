/** Finds the clusters of one account in one region, and has them audited. */
import { DescribeClusterCommand, EKSClient, paginateListClusters } from '@aws-sdk/client-eks';
import { chunked, unique } from '../../base/collections.ts';
import { messageOf } from '../../base/errors.ts';
import { idOf } from '../../base/hash.ts';
import { redact } from '../../base/redact.ts';
import { clip } from '../../base/text.ts';
import { iso, minutes, seconds } from '../../base/time.ts';
import { eksCluster } from '../../core/model/cluster.ts';
import { clientOptions } from '../../io/aws/clients.ts';
import { type Discovered, saveFleetRecord } from '../../io/store/fleet-records.ts';
import type { Fleet } from './fleet.ts';
import { type DiscoveryRequest, scheduledAudits } from './requests.ts';
import { choosesByTag, exclusionOf } from './scope.ts';

/**
 * An account's clusters share its quotas, of as few as five log calls a second, so their audits are released a few at
 * a time, evenly over the first part of the interval. The longest is SQS's limit on a delay.
 */
const RELEASE = { clusters: 3, withinShare: 0.75, longest: minutes(15) };

type Search = Extract<DiscoveryRequest, { type: 'search' }>;

export function partitioned(
  ids: string[],
  reasonFor: (id: string) => string | undefined,
): Pick<Discovered, 'found' | 'excluded'> {
  const result = ids.map((id) => ({ id, reason: reasonFor(id) }));
  return {
    found: result.flatMap(({ id, reason }) => (reason ? [] : id)),
    excluded: result.flatMap(({ id, reason }) => (reason ? { id, reason } : [])),
  };
}

/** A search that fails is a result too: it is stored, `status` and `doctor` show it, and an alarm counts it. */
export async function discover(search: Search, fleet: Fleet): Promise<Discovered> {
  const { account, region, watched } = search;
  const result = await listClusters(search, fleet).then(
    (clusters) => ({ ...clusters, error: null }),
    (error) => ({ found: watched, excluded: [], error: clip(redact(messageOf(error)), 500) }),
  );
  const discovered: Discovered = { type: 'discovery', at: iso(Date.now()), account, region, ...result };

  // A cluster missing from a listing may still exist. Only its own audit can close its findings.
  await release(unique([...discovered.found, ...watched]).sort(), search, fleet);
  await saveFleetRecord(fleet.table, discovered);
  return discovered;
}

async function listClusters(
  { account, region }: Search,
  { home, config, readerIn }: Fleet,
): Promise<Pick<Discovered, 'found' | 'excluded'>> {
  const client = new EKSClient(clientOptions({ region, credentials: readerIn(account) }));
  const options = { abortSignal: AbortSignal.timeout(seconds(40)) };
  // If the tags cannot be read here, the cluster's audit checks them.
  const tagsOf = (name: string): Promise<Record<string, string> | undefined> =>
    client.send(new DescribeClusterCommand({ name }), options).then(
      ({ cluster }) => cluster?.tags ?? {},
      () => undefined,
    );

  try {
    const names: string[] = [];
    for await (const { clusters = [] } of paginateListClusters({ client }, {}, options)) names.push(...clusters);
    const reasons = new Map<string, string | undefined>();
    // One at a time, to stay within the quota that the audits need too.
    for (const name of names.sort()) {
      const tags = choosesByTag(config) && !exclusionOf(config, name) ? await tagsOf(name) : undefined;
      reasons.set(eksCluster({ partition: home.partition, account, region, name }).id, exclusionOf(config, name, tags));
    }
    return partitioned([...reasons.keys()], (id) => reasons.get(id));
  } finally {
    client.destroy();
  }
}

/** A FIFO queue cannot delay a message, so the batches wait in the discovery queue. */
async function release(arns: string[], { tickId, account, region }: Search, { config, queues }: Fleet): Promise<void> {
  if (arns.length <= RELEASE.clusters) return queues.requestAudits(scheduledAudits(arns, tickId, Date.now()));
  const batches = chunked(arns, RELEASE.clusters);
  const pause = Math.min(minutes(config.sweepMinutes) * RELEASE.withinShare, RELEASE.longest) / batches.length;
  // Staggers the accounts. Otherwise their audits would queue up, and then hit each account in a burst.
  const phase = Number.parseInt(idOf(account, region).slice(0, 4), 16) / 0x10000;
  await queues.requestDiscovery(
    batches.map((clusterArns, index) => ({
      request: { type: 'release', tickId, clusterArns },
      delay: (index + phase) * pause,
    })),
  );
}
