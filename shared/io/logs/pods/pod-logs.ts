/** Reads the controller's log from its pods, through the Kubernetes API. */
import type { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { clip, oneLine } from '../../../base/text.ts';
import { earliest, iso, latest, parseTime, seconds } from '../../../base/time.ts';
import { controllerContainer } from '../../../core/karpenter/controller.ts';
import type { LogCoverage, LogListener, LogWindow } from '../../../core/model/log.ts';
import { type Cursor, type LogPosition, scanStart } from '../../../core/model/log-cursor.ts';
import { nameOf, type Pod } from '../../../core/model/objects.ts';
import { type Read, read, type Unread, unread } from '../../../core/model/read.ts';
import type { ClusterState } from '../../../core/model/state.ts';
import { type Api, withApi } from '../../kubernetes/api.ts';
import { recordsIn } from '../parse/assemble.ts';
import { controllerPods } from './attribution.ts';

const DEADLINES = { request: seconds(10), total: seconds(18) };
const MAX_CONTAINERS = 6;
const MAX_LINES = 10_000;
const MAX_BYTES = 8 * 2 ** 20;
const MAX_TRIES = 3;
/** The runtime stores a longer line as several, and the kubelet counts each towards `tailLines`. */
const RUNTIME_LINE = 16_384;

export interface LogRequest {
  state: ClusterState;
  listener: LogListener;
  cursor?: Cursor;
  now: number;
}

export interface LogSample {
  coverage: LogCoverage;
  cursor?: Cursor;
}

interface Container {
  key: string;
  path: string;
  name: string;
  restarts: number;
}

interface Line {
  time: number;
  /** With the kubelet's timestamp before it. */
  text: string;
}

type Gap = Omit<NonNullable<LogWindow['skipped']>, 'from'>;

export async function readPodLogs(kubeConfig: KubeConfig, request: LogRequest): Promise<LogSample> {
  const { state, cursor, now } = request;
  if (!state.pods.ok) return { coverage: state.pods, cursor };
  const pods = controllerPods(state);
  const containers = pods.flatMap(containersOf).slice(0, MAX_CONTAINERS);
  if (containers.length === 0) return { coverage: unread('silent', 'No pod of the controller has started.'), cursor };

  const namespace = pods[0]?.metadata.namespace;
  const before = cursor?.pods;
  const from = scanStart(before?.readTo, now);
  const results = await withApi(kubeConfig, DEADLINES, async (api) => {
    const all = await Promise.all(containers.map((container) => readContainer(api, container, from, request)));
    return all.every(({ failure }) => failure) ? (all[0]?.failure ?? read(all)) : read(all);
  });
  if (!results.ok) return { coverage: podLogsError(results, namespace), cursor };

  const marks = Object.fromEntries(results.value.flatMap(({ key, position }) => (position ? [[key, position]] : [])));
  const deleted = Object.keys(before?.marks ?? {}).find((key) => !containers.some((one) => one.key === key));
  const gaps = [
    ...results.value.flatMap((result) => result.gaps),
    ...(deleted ? [{ to: now, why: `${deleted} was deleted, and its last lines with it` }] : []),
  ];
  const unreadFrom = before?.readTo ?? from;
  const [widest] = gaps.filter(({ to }) => to > unreadFrom).sort((a, b) => b.to - a.to);
  const skipped: LogWindow['skipped'] = widest && { from: unreadFrom, ...widest };
  // The logs of earlier pods were deleted with those pods.
  const createdAt = earliest(pods.map(({ metadata }) => parseTime(metadata.creationTimestamp))) ?? from;
  const wholeSince = skipped?.to ?? before?.wholeSince ?? Math.max(from, createdAt);
  return {
    // No shipper is involved, so an empty log means that the controller logged nothing.
    coverage: read({
      source: `pods in ${namespace}`,
      from,
      to: now,
      trusted: { from: wholeSince, to: now },
      skipped,
      incremental: true,
    }),
    cursor: {
      ...cursor,
      heardAt: latest([cursor?.heardAt, ...Object.values(marks).map(({ time }) => time)]),
      pods: { readTo: now, wholeSince, marks },
    },
  };
}

function podLogsError({ reason, detail }: Unread, namespace: string | undefined): Unread {
  return unread(
    reason,
    reason === 'denied'
      ? `Access to the pods' logs is denied; kubectl apply -n ${namespace} -f infra/rbac-logs.yaml allows it.`
      : `Reading the pods' logs failed: ${detail}`,
  );
}

/** Old charts run the webhook in a container of its own. Any other is a sidecar. */
function containersOf(pod: Pod): Container[] {
  const names = [(controllerContainer(pod.spec.containers) ?? pod.spec.containers[0])?.name, 'webhook'];
  const path = `/api/v1/namespaces/${pod.metadata.namespace}/pods/${nameOf(pod)}/log`;
  return pod.status.containerStatuses
    .filter(
      ({ name, containerID, state, restartCount }) =>
        names.includes(name) && (containerID || state.running || restartCount > 0),
    )
    .map(({ name, restartCount }) => ({ key: `${nameOf(pod)}/${name}`, path, name, restarts: restartCount }));
}

/**
 * A container's runs follow one another, so one position serves them all. That also drops the repeat where, between
 * restarts, the kubelet gives the same run as both the previous and the current one.
 */
async function readContainer(
  api: Api,
  container: Container,
  from: number,
  { listener, cursor, now }: LogRequest,
): Promise<{ key: string; position?: LogPosition; gaps: Gap[]; failure?: Unread }> {
  const { key, restarts } = container;
  const known = cursor?.pods?.marks[key];
  const shippedTo = (cursor?.pods ? cursor.cloudWatch?.heard.at : cursor?.heardAt) ?? 0;
  const gaps: Gap[] = [];
  const failures: Unread[] = [];
  const runs = restarts > (known?.restarts ?? 0) ? [true, false] : [false];
  let position = known;
  let oldest: number | undefined;

  for (const previous of runs) {
    const tail = await tailOf(api, container, { previous, since: known?.time ?? from });
    if (!tail.ok) {
      failures.push(tail);
      // The kubelet discards old runs, and one that it no longer has may have ended long ago.
      if (!previous) gaps.push({ to: now, why: `${key}: ${tail.detail}` });
      continue;
    }
    const lines = tail.value.lines.filter(({ time }) => time >= (known?.time ?? from) && time <= now);
    const [first] = lines;
    oldest ??= first?.time;
    if (first && tail.value.cut && first.time > (position?.time ?? 0))
      gaps.push({ to: first.time, why: `${key} logged more than one audit reads`, overflow: true });

    const unseen = after(position, lines).filter(({ time }) => time > shippedTo);
    for (const record of recordsIn(unseen.map(({ text }) => text))) listener.add(record);
    // An idle controller has nothing new, but its last line still names the running version.
    for (const { commit, time } of unseen.length > 0 ? [] : recordsIn(lines.slice(-1).map(({ text }) => text)))
      listener.add({ commit, time, text: '' });
    position = advance(position, lines, restarts);
  }

  // The line at the stored position is requested again: its absence shows a rotated file, or restarts that no audit saw.
  if (known && gaps.length === 0 && oldest !== undefined && oldest > known.time)
    gaps.push({ to: oldest, why: `the kubelet no longer has the earlier lines of ${key}` });
  return { key, position, gaps, failure: failures.length === runs.length ? failures.at(-1) : undefined };
}

function after(position: LogPosition | undefined, lines: Line[]): Line[] {
  if (!position) return lines;
  let repeats = position.lines;
  return lines.filter(({ time }) => time > position.time || (time === position.time && repeats-- <= 0));
}

function advance(position: LogPosition | undefined, lines: Line[], restarts: number): LogPosition | undefined {
  const time = latest(lines.map((line) => line.time));
  if (time === undefined || (position && time < position.time)) return position && { ...position, restarts };
  return { time, lines: lines.filter((line) => line.time === time).length, restarts };
}

/** `limitBytes` drops the newest lines, so a reply that reaches it is asked for again with a shorter tail. */
async function tailOf(
  api: Api,
  { path, name }: Container,
  { previous, since }: { previous: boolean; since: number },
): Promise<Read<{ lines: Line[]; cut: boolean }>> {
  let tailLines = MAX_LINES;
  for (let tries = 1; tries <= MAX_TRIES; tries++) {
    const reply = await api.text(path, {
      container: name,
      previous: String(previous),
      timestamps: 'true',
      sinceTime: `${iso(since).slice(0, 19)}Z`,
      tailLines: String(tailLines),
      limitBytes: String(MAX_BYTES),
    });
    if (!reply.ok) return reply;
    const texts = reply.value.split('\n').filter(Boolean);
    const stored = texts.reduce((count, text) => count + Math.ceil(text.length / RUNTIME_LINE), 0);
    if (Buffer.byteLength(reply.value) >= MAX_BYTES) {
      tailLines = Math.min(Math.ceil(stored / 2), tries === 1 ? stored : MAX_BYTES / RUNTIME_LINE / 2);
      continue;
    }
    const lines = texts.flatMap((text) => {
      const time = parseTime(text.slice(0, text.indexOf(' ')));
      return time === undefined ? [] : [{ time, text }];
    });
    // Once it has started a reply, the kubelet reports an error as the log's only line.
    if (lines.length === 0 && texts[0]) return unread('failed', clip(oneLine(texts[0]), 300));
    return read({ lines, cut: stored >= tailLines });
  }
  return unread('failed', `even its last lines run to more than ${MAX_BYTES / 2 ** 20} MiB`);
}
