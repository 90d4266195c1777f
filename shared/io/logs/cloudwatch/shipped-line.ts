/** A CloudWatch event that is attributed to the controller. */

import { idOf } from '../../../base/hash.ts';
import type { EksCluster } from '../../../core/model/cluster.ts';
import type { LogListener } from '../../../core/model/log.ts';
import type { Identity, LogLocation } from '../../../core/model/log-cursor.ts';
import type { Unread } from '../../../core/model/read.ts';
import type { LogSettings } from '../../config/schema.ts';
import { type Emitter, emitterOfStream, unwrap } from '../parse/envelope.ts';
import { type ParsedLine, parseLine } from '../parse/line.ts';
import { isControllerEmitter } from '../pods/attribution.ts';
import { type LogEvent, type LogGroups, type Query, tooLarge } from './log-group.ts';

const MAX_PAGES = 5;

/** What every step of reading CloudWatch works with. */
export interface SamplingContext {
  groups: LogGroups;
  cluster: EksCluster;
  settings: LogSettings;
  identity?: Identity;
  listener: LogListener;
  now: number;
}

export interface ShippedLine extends LogEvent {
  emitter?: Emitter;
  parsed: ParsedLine;
  /** The runtime cut the line here, and no shipper has rejoined it. */
  cut: boolean;
  fingerprint: string;
}

export function controllerLine(
  event: LogEvent,
  location: LogLocation,
  { cluster, identity }: SamplingContext,
): ShippedLine | undefined {
  const { layout, shared } = location;
  const unwrapped = unwrap(event.message);
  // The stream's name comes first: with some shippers, the pod controls the whole message, and could forge an envelope.
  const emitter = emitterOfStream(event.stream) ?? unwrapped.emitter ?? podAfterHead(event, location);
  const isController = emitter
    ? isControllerEmitter(emitter, { identity, clusterName: cluster.name, shared })
    : layout.by === 'setting' && !shared;
  if (!isController) return undefined;
  const parsed = parseLine(unwrapped);
  // Not the event id: a line that is shipped twice gets two.
  const fingerprint = idOf(emitter?.pod ?? '', parsed.time ?? event.timestamp, JSON.stringify(unwrapped.line));
  const cut = unwrapped.partial === true && typeof unwrapped.line === 'string';
  return { ...event, emitter, parsed, cut, fingerprint: fingerprint.slice(0, 12) };
}

function podAfterHead({ stream }: LogEvent, { layout }: LogLocation): Emitter | undefined {
  const pod = layout.by === 'stream' ? /^[a-z0-9-]+/.exec(stream.slice(layout.head.length))?.[0] : undefined;
  return pod ? { pod } : undefined;
}

/** The controller's newest line among what the queries select. With neither a line nor a failure, there is none. */
export async function newestLine(
  location: LogLocation,
  queries: Query[],
  from: number,
  sampling: SamplingContext,
): Promise<{ line?: ShippedLine; failure?: Unread }> {
  let newest: ShippedLine | undefined;
  let failure: Unread | undefined;
  for (const [index, query] of queries.entries()) {
    const { ending, pages } = await sampling.groups.share(1 / (queries.length - index)).scan(query, {
      from: newest?.timestamp ?? from,
      to: sampling.now,
      pages: MAX_PAGES,
      pageSize: 20,
      visit(event) {
        const line = controllerLine(event, location, sampling);
        newest = line ?? newest;
        return line !== undefined;
      },
    });
    if (typeof ending === 'object') return newest ? { line: newest } : { failure: ending };
    // Pages full of other pods' lines show that the query does not select the controller's. Empty pages are inconclusive.
    if (ending === 'out-of-budget' && pages < MAX_PAGES) failure = tooLarge(location.group);
  }
  return newest ? { line: newest } : { failure };
}
