/** Reads the API server's log for failed calls to Karpenter's webhooks. */
import { idOf } from '../../../base/hash.ts';
import { type Progress, scanStart } from '../../../core/model/log-cursor.ts';
import { type Read, read } from '../../../core/model/read.ts';
import { unescaped } from '../parse/line.ts';
import { CONTROL_PLANE_GROUP, fill } from './default-groups.ts';
import { consoleLink } from './log-group.ts';
import { SeenLines } from './seen-lines.ts';
import type { SamplingContext } from './shipped-line.ts';

/** By name, because the prefix `kube-apiserver-` selects the huge audit streams too. */
const API_SERVER_STREAM = /^kube-apiserver-[0-9a-f]+$/;

/** A call that fails open harms nobody, and karpwatch's own lists can start the cacher's loop of errors. */
const HARMLESS = ['failing open', 'cacher'];
const PATTERN = ['"karpenter" "webhook" "failed"', ...HARMLESS.map((phrase) => `-"${phrase}"`)].join(' ');
const KARPENTER_WEBHOOK =
  /failing closed [\w.-]{1,100}\.karpenter\.(?:sh|k8s\.aws): |conversion webhook for karpenter\.(?:sh|k8s\.aws)\//;

export async function sampleControlPlane(
  progress: Progress | undefined,
  { groups, cluster, listener, now }: SamplingContext,
): Promise<Read<Progress>> {
  const group = fill(CONTROL_PLANE_GROUP, { cluster: cluster.name });
  const latest = await groups.latestStreams({ group });
  if (!latest.ok) return latest;
  const streams = latest.value.map(({ name }) => name).filter((name) => API_SERVER_STREAM.test(name));
  const seen = new SeenLines(progress);
  if (streams.length === 0) return read(seen.progress(now));

  const from = scanStart(progress?.readTo, now);
  const { ending, oldest } = await groups.scan(
    { group, streams, pattern: PATTERN },
    {
      from,
      to: now,
      pages: 3,
      pageSize: 500,
      visit(event) {
        const { stream, timestamp, message } = event;
        const harmful = KARPENTER_WEBHOOK.test(message) && !HARMLESS.some((phrase) => message.includes(phrase));
        if (harmful && seen.add({ fingerprint: idOf(stream, message).slice(0, 12), timestamp })) {
          listener.add({ text: unescaped(message), time: timestamp, link: consoleLink(cluster, { group }, event) });
        }
        return false;
      },
    },
  );
  if (typeof ending !== 'object') return read(seen.progress(now));
  return oldest === undefined ? ending : read(seen.progress(progress?.readTo ?? from));
}
