import { type Unwrapped, unwrap } from './envelope.ts';
import type { Stage } from './stage.ts';

const TIME = String.raw`\d{4}-\d\d-\d\dT\d\d:\S{5,24}`;
const STARTS = [
  String.raw`${TIME}\s{1,16}(?:DEBUG|INFO|WARN|ERROR|D?PANIC|FATAL)\s`,
  String.raw`[IWEF]\d{4} \d\d:\d\d:\d\d\.\d{6}\s`,
  String.raw`\d{4}/\d\d/\d\d \d\d:\d\d:\d\d `,
];
const STARTS_AFTER_BRACE = [String.raw`\{\s?"(?:level|time|log|stream)":`, String.raw`\[pod/`, TIME, 'panic: '];

/** The last character of one record: a newline, a space or a closing brace, before the start of another. */
const BOUNDARY = new RegExp(
  String.raw`\n|[ \t](?=${STARTS.join('|')})|\}(?=[ \t]{0,16}(?:${STARTS_AFTER_BRACE.join('|')}))`,
  'g',
);

/** Splits the records that a paste ran together on one line, and the lines that a shipper glued into one event. */
export function splittingJoinedLines(next: Stage<Unwrapped>): Stage<Unwrapped> {
  return {
    add(item) {
      // A line that opens with a quote is one field of a pretty-printed record.
      const parts = typeof item.line === 'string' && !/^\s*"/.test(item.line) ? partsOf(item.line) : [];
      if (parts.length < 2) return next.add(item);
      for (const part of parts) {
        const { line, emitter, time } = unwrap(part);
        next.add({ line, emitter: item.emitter ?? emitter, time: time ?? item.time });
      }
    },
    end: () => next.end(),
  };
}

function partsOf(line: string): string[] {
  const parts: string[] = [];
  let start = 0;
  for (const { index, 0: last } of line.matchAll(BOUNDARY)) {
    parts.push(line.slice(start, last === '}' ? index + 1 : index));
    start = index + 1;
    while (last === '}' && (line[start] === ' ' || line[start] === '\t')) start++;
  }
  return [...parts, line.slice(start)];
}
