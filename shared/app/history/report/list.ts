/** Finds the events that a filter asks for. */
import { pMapIterable } from 'p-map';
import { iso } from '../../../base/time.ts';
import { matchesAny } from '../../../base/wildcards.ts';
import { type Severity, severityRank } from '../../../core/findings/finding.ts';
import { namedCluster } from '../../../core/model/cluster.ts';
import { type ObjectStore, READS_AT_ONCE, type Stored } from '../storage/object-store.ts';
import { dayOf, openRecord, parseKey, RECORDS } from '../storage/record.ts';
import { type HistorySelection, isWithin, selectsChain } from '../verify/selection.ts';
import { eventSchema, eventsIn, type HistoryEvent, type PartialEvent } from './events.ts';

const BLANK = { cluster: null, account: null, region: null, rule: null, severity: null, finding: null };

export interface EventFilter extends HistorySelection {
  rule?: string[];
  /** The lowest severity to show. */
  severity?: Severity;
  type?: HistoryEvent['type'][];
}

function passes(filter: EventFilter, { type, clusterId, cluster, account, rule, severity }: PartialEvent): boolean {
  // A silence has patterns, and an unset field matches everything. It passes if it could cover what is asked for.
  const fits = (names: (string | null | undefined)[], wanted: string[] | undefined): boolean =>
    matchesAny(names, wanted) ||
    (type === 'silence' && matchesAny(wanted?.flatMap((one) => [one, namedCluster(one).name]) ?? [], names[0] ?? '*'));
  return (
    (filter.type?.includes(type) ?? true) &&
    fits([cluster, clusterId ?? (cluster && namedCluster(cluster).name)], filter.cluster) &&
    fits([account], filter.account) &&
    fits([rule], filter.rule) &&
    (!filter.severity || (!!severity && severityRank(severity) >= severityRank(filter.severity)))
  );
}

/** An EKS cluster's folder name contains its account and name, which saves reading those of other clusters. */
function mayConcern({ account, cluster }: HistorySelection, slug: string): boolean {
  const [, itsAccount, name] = /^(\d{12})_[a-z0-9-]+_(.+)-\w{8}$/.exec(slug) ?? [];
  const byArn = cluster?.some((pattern) => /[:/]|^\*/.test(pattern));
  return !itsAccount || (matchesAny([itsAccount], account) && (byArn || matchesAny([name], cluster)));
}

async function* objectsFor(objectStore: ObjectStore, filter: EventFilter): AsyncGenerator<Stored & { day: string }> {
  const [first, last] = [filter.since, filter.until].map((time) => (time === undefined ? time : dayOf(iso(time))));
  for await (const stored of objectStore.list(RECORDS, first && `${RECORDS}dt=${first}`)) {
    const name = parseKey(stored.key);
    if (name && last && name.day > last) return;
    if (name && !stored.marker && mayConcern(filter, name.slug)) yield { ...stored, day: name.day };
  }
}

/** Gives a day's events at a time, oldest first. It does not verify, but skips an obviously damaged record. */
export async function* listEvents(
  objectStore: ObjectStore,
  filter: EventFilter,
  warn: (message: string) => void,
): AsyncGenerator<HistoryEvent[]> {
  const read = async (stored: Stored & { day: string }) => ({ ...stored, content: await objectStore.read(stored) });
  const known = new Set<string>();
  const byTime = (events: HistoryEvent[]): HistoryEvent[] => events.sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  let [today, lastKey, events]: [string, string, HistoryEvent[]] = ['', '', []];
  for await (const { key, day, content } of pMapIterable(objectsFor(objectStore, filter), read, {
    concurrency: READS_AT_ONCE,
  })) {
    if (day !== today) yield byTime(events.splice(0));
    today = day;
    const record = content && openRecord(content);
    const entry = record?.key === key ? record.entry() : undefined;
    if (!record || !entry) warn(`left out ${key}, which is damaged or from a newer karpwatch`);
    else if (key !== lastKey && isWithin(filter, entry.at) && selectsChain(filter, record.link.chain)) {
      lastKey = key;
      for (const event of eventsIn(entry, known))
        if (passes(filter, event)) events.push(eventSchema.parse({ ...BLANK, ...event, at: entry.at, record: key }));
    }
  }
  yield byTime(events);
}
