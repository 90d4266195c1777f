/** The relay's side: the usual reader, run inside the cluster's VPC. It calls nothing but the endpoint. */
import { gzipSync } from 'node:zlib';
import { describeIssues } from '../../base/errors.ts';
import { VERSION } from '../../base/version.ts';
import { fieldPicker } from '../../core/model/field-selection.ts';
import { ALL_KINDS, type Kind } from '../../core/model/state.ts';
import { kubeConfigFor } from '../kubernetes/endpoint.ts';
import { readLiveCluster } from '../kubernetes/live.ts';
import { type RelayedList, type RelayReply, relayRequestSchema } from './relay-protocol.ts';

/** Lambda carries 6 MiB. The difference leaves room for the rest of the reply. */
const MAX_BYTES = 6_200_000;

export async function relay(event: unknown, timeLeft: number): Promise<RelayReply> {
  const request = relayRequestSchema.safeParse(event);
  if (!request.success) throw new Error(`the request is malformed: ${describeIssues(request.error)}`);
  const { endpoint, timeLimit, kinds } = request.data;

  const pickers = new Map(Object.entries(kinds).map(([kind, fields]) => [kind, fieldPicker(fields)]));
  const requestedJson = new WeakMap<object, string>();
  const state = await readLiveCluster(kubeConfigFor(endpoint), {
    deadline: Date.now() + Math.min(timeLimit, timeLeft),
    onItem: (kind, kept, sent) => requestedJson.set(kept, JSON.stringify(pickers.get(kind)?.(sent))),
  });

  function pack(kind: Kind): RelayedList {
    const list = state[kind];
    if (!list.ok) return { unread: list.reason, detail: list.detail };
    return { items: gzipSync(`[${list.value.map((kept) => requestedJson.get(kept)).join(',')}]`).toString('base64') };
  }

  const lists = ALL_KINDS.filter((kind) => pickers.has(kind)).map((kind) => ({ kind, list: pack(kind) }));
  return { schemaVersion: 1, relayVersion: VERSION, kubernetesVersion: state.kubernetesVersion, lists: fitted(lists) };
}

const sizeOf = (list: RelayedList): number => ('items' in list ? list.items.length : 0);

/** The smallest go first, so that one huge kind does not crowd out the others. */
function fitted(lists: { kind: Kind; list: RelayedList }[]): RelayReply['lists'] {
  const fitting: RelayReply['lists'] = {};
  let room = MAX_BYTES;
  for (const { kind, list } of lists.toSorted((a, b) => sizeOf(a.list) - sizeOf(b.list))) {
    room -= sizeOf(list);
    const megabytes = (sizeOf(list) / 1e6).toFixed(1);
    const detail = `at ${megabytes} MB compressed, the list does not fit in the relay's reply, which Lambda limits to 6 MB`;
    fitting[kind] = room >= 0 ? list : { unread: 'failed', detail };
  }
  return fitting;
}
