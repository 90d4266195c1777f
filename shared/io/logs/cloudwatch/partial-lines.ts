/** Finds the rest of a record that reached CloudWatch as several events: a line cut at 16 KB, or a panic's trace. */
import { seconds } from '../../../base/time.ts';
import type { LogLocation } from '../../../core/model/log-cursor.ts';
import { addressOf } from './log-group.ts';
import { controllerLine, type SamplingContext, type ShippedLine } from './shipped-line.ts';

/** A record's partial lines are written together, but some shippers stamp each as they read it. */
const MAX_PARTIAL_LINE_GAP = seconds(2);
const MAX_LOOKUPS = 8;

export const isPartialLine = ({ cut, parsed: { structured, fields, text } }: ShippedLine): boolean =>
  cut || !structured || (!fields && /panic|^fatal error: /.test(text));

const continues = (line: ShippedLine, next: ShippedLine): boolean =>
  line.cut || (isPartialLine(line) && !next.parsed.structured);

const areNeighbours = (a: ShippedLine, b: ShippedLine): boolean =>
  a.stream === b.stream &&
  a.emitter?.pod === b.emitter?.pod &&
  a.emitter?.container === b.emitter?.container &&
  Math.abs(a.timestamp - b.timestamp) <= MAX_PARTIAL_LINE_GAP;

/**
 * The events of each record that one of `partialLines` belongs to, oldest first. The newest are completed from their
 * streams. In a flood, the others are built from only the lines that the filter matched.
 */
export async function* recordsAround(
  partialLines: ShippedLine[],
  location: LogLocation,
  sampling: SamplingContext,
): AsyncGenerator<ShippedLine[]> {
  const matched = partialLines.toReversed().sort((a, b) => a.timestamp - b.timestamp);
  const joined = new Set<string>();
  let lookups = 0;
  for (const [index, partialLine] of [...matched.entries()].reverse()) {
    if (joined.has(partialLine.fingerprint)) continue;
    const fetched = lookups++ < MAX_LOOKUPS ? await neighboursOf(partialLine, location, sampling) : [];
    const found = fetched.findIndex(({ fingerprint }) => fingerprint === partialLine.fingerprint);
    const run =
      found >= 0
        ? recordAt(fetched, found, continues)
        : recordAt(matched, index, (line, next) => continues(line, next) && areNeighbours(line, next));
    for (const { fingerprint } of run) joined.add(fingerprint);
    yield run;
  }
}

function recordAt(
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

async function neighboursOf(
  partialLine: ShippedLine,
  location: LogLocation,
  sampling: SamplingContext,
): Promise<ShippedLine[]> {
  const { stream, timestamp, emitter } = partialLine;
  // OTel writes all the pods of a node to one stream.
  const pattern = emitter && !stream.includes(emitter.pod) ? `"${emitter.pod}"` : undefined;
  const lines: ShippedLine[] = [];
  await sampling.groups.scan(
    { ...addressOf(location), streams: [stream], pattern },
    {
      from: timestamp - MAX_PARTIAL_LINE_GAP,
      to: timestamp + MAX_PARTIAL_LINE_GAP,
      pages: 2,
      pageSize: 500,
      oldestFirst: true,
      visit(event) {
        const line = controllerLine(event, location, sampling);
        if (line && areNeighbours(line, partialLine)) lines.push(line);
        return false;
      },
    },
  );
  return lines;
}
