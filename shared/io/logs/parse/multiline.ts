import { MAX_LINE_LENGTH } from '../../files/limits.ts';
import { type Emitter, type Unwrapped, unwrap } from './envelope.ts';
import { type ParsedLine, parseLine } from './line.ts';
import type { Stage } from './stage.ts';

export interface ParsedEntry {
  record: ParsedLine;
  emitter?: Emitter;
}

type Line = ParsedEntry & { text: string };

const MAX_LINES = 5000;

/**
 * Parses lines, and rejoins a record that is spread over several: pretty-printed JSON, or a console record whose
 * message holds newlines. Lines that turn out not to form one go on singly.
 */
export function parsingMultilineRecords(next: Stage<ParsedEntry>): Stage<Unwrapped> {
  let held: Line[] = [];
  let length = 0;
  /** The indentation of the first held line, at which a pretty-printed record closes. */
  let margin = '';

  function release(): void {
    const whole = mended(held);
    const entries = whole ? [whole] : held;
    held = [];
    length = 0;
    for (const entry of entries) next.add(entry);
  }

  return {
    add(unwrapped) {
      const { line, emitter } = unwrapped;
      const record = parseLine(unwrapped);
      const starts = typeof line === 'string' ? record.structured || line.trimEnd() === `${margin}{` : 'level' in line;
      if (starts && held.length > 0) release();
      if (held.length === 0) {
        const opens = record.lacksFields || (typeof line === 'string' && line.trim() === '{');
        if (!opens) return next.add({ record, emitter });
      }

      const text = typeof line === 'string' ? line : `\t${JSON.stringify(line)}`;
      if (held.length === 0) margin = text.slice(0, text.length - text.trimStart().length);
      held.push({ record, emitter, text });
      length += text.length;
      const endsWithFields = held[0]?.record.lacksFields && text.includes('{"commit"') && text.trimEnd().endsWith('}');
      const closes = endsWithFields || text.startsWith(`${margin}}`);
      if (closes || length > MAX_LINE_LENGTH || held.length >= MAX_LINES) release();
    },
    end() {
      release();
      next.end();
    },
  };
}

function mended(lines: Line[]): ParsedEntry | undefined {
  const [first, second] = lines;
  if (!first || !second) return undefined;
  const joined = lines.map(({ text }) => text).join('\n');
  const whole = unwrap(joined);
  const record = parseLine({ ...whole, time: whole.time ?? first.record.time });
  const parsed = first.record.lacksFields ? !record.lacksFields : whole.line !== joined;
  return parsed ? { record, emitter: first.emitter ?? whole.emitter } : undefined;
}
