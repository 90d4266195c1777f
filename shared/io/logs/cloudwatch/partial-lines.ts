/** Finds the rest of a record that reached CloudWatch as several events: a line cut at 16 KB, or a panic's trace. */
import { seconds } from '../../../base/time.ts';
import type { LogLocation } from '../../../core/model/log-cursor.ts';
import { addressOf } from './log-group.ts';
import { controllerLine, type Sampling, type ShippedLine } from './shipped-line.ts';

/** A record's pieces are written in one go, but some shippers stamp each as they read it. */
const SPREAD = seconds(2);
const MAX_LOOKUPS = 8;

export const isPartialLine = ({ cut, parsed: { structured, fields, text } }: ShippedLine): boolean =>
  cut || !structured || (!fields && /panic|^fatal error: /.test(text));

const continues = (line: ShippedLine, next: ShippedLine): boolean =>
  line.cut || (isPartialLine(line) && !next.parsed.structured);

const areNeighbours = (a: ShippedLine, b: ShippedLine): boolean =>
  a.stream === b.stream &&
  a.emitter?.pod === b.emitter?.pod &&
  a.emitter?.container === b.emitter?.container &&
  Math.abs(a.timestamp - b.timestamp) <= SPREAD;

/**
 * The events of each record that one of `pieces` belongs to, oldest first. The newest records are completed from their
 * streams. In a storm, the others make do with the pieces that the filter matched.
 */
export async function* recordsAround(
  pieces: ShippedLine[],
  place: LogLocation,
  sampling: Sampling,
): AsyncGenerator<ShippedLine[]> {
  const matched = pieces.toReversed().sort((a, b) => a.timestamp - b.timestamp);
  const placed = new Set<string>();
  let lookups = 0;
  for (const [index, piece] of [...matched.entries()].reverse()) {
    if (placed.has(piece.fingerprint)) continue;
    const fetched = lookups++ < MAX_LOOKUPS ? await neighboursOf(piece, place, sampling) : [];
    const found = fetched.findIndex(({ fingerprint }) => fingerprint === piece.fingerprint);
    const run =
      found >= 0
        ? runAt(fetched, found, continues)
        : runAt(matched, index, (line, next) => continues(line, next) && areNeighbours(line, next));
    for (const { fingerprint } of run) placed.add(fingerprint);
    yield run;
  }
}

function runAt(
  lines: ShippedLine[],
  index: number,
  joined: (line: ShippedLine, next: ShippedLine) => boolean,
): ShippedLine[] {
  const joinsNext = (at: number): boolean => {
    const [line, next] = [lines[at], lines[at + 1]];
    return line !== undefined && next !== undefined && joined(line, next);
  };
  let [first, last] = [index, index];
  while (joinsNext(first - 1)) first--;
  while (joinsNext(last)) last++;
  return lines.slice(first, last + 1);
}

async function neighboursOf(piece: ShippedLine, place: LogLocation, sampling: Sampling): Promise<ShippedLine[]> {
  const { stream, timestamp, emitter } = piece;
  // OTel writes all the pods of a node to one stream.
  const pattern = emitter && !stream.includes(emitter.pod) ? `"${emitter.pod}"` : undefined;
  const lines: ShippedLine[] = [];
  await sampling.groups.scan(
    { ...addressOf(place), streams: [stream], pattern },
    {
      from: timestamp - SPREAD,
      to: timestamp + SPREAD,
      pages: 2,
      pageSize: 500,
      oldestFirst: true,
      visit(event) {
        const line = controllerLine(event, place, sampling);
        if (line && areNeighbours(line, piece)) lines.push(line);
        return false;
      },
    },
  );
  return lines;
}
