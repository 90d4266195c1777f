import { MAX_LINE_LENGTH } from '../../files/limits.ts';
import { type Emitter, type Unwrapped, unwrap } from './envelope.ts';
import { type ParsedLine, parseLine } from './line.ts';
import type { Stage } from './stage.ts';

export interface EmittedRecord {
  record: ParsedLine;
  emitter?: Emitter;
}

type Line = EmittedRecord & { text: string };

const MAX_LINES = 5000;

/**
 * Parses lines, and rejoins a multiline record: pretty-printed JSON, or a console record whose
 * message contains newlines. Lines that turn out not to form one are passed on one by one.
 */
export function parsingMultilineRecords(next: Stage<EmittedRecord>): Stage<Unwrapped> {
  let pending: Line[] = [];
  let length = 0;
  /** The indentation of the first pending line, at which a pretty-printed record closes. */
  let margin = '';

  function flush(): void {
    const whole = joinedRecord(pending);
    const items = whole ? [whole] : pending;
    pending = [];
    length = 0;
    for (const item of items) next.add(item);
  }

  return {
    add(unwrapped) {
      const { line, emitter } = unwrapped;
      const record = parseLine(unwrapped);
      const starts = typeof line === 'string' ? record.structured || line.trimEnd() === `${margin}{` : 'level' in line;
      if (starts && pending.length > 0) flush();
      if (pending.length === 0) {
        const opens = record.lacksFields || (typeof line === 'string' && line.trim() === '{');
        if (!opens) return next.add({ record, emitter });
      }

      const text = typeof line === 'string' ? line : `\t${JSON.stringify(line)}`;
      if (pending.length === 0) margin = text.slice(0, text.length - text.trimStart().length);
      pending.push({ record, emitter, text });
      length += text.length;
      const endsWithFields =
        pending[0]?.record.lacksFields && text.includes('{"commit"') && text.trimEnd().endsWith('}');
      const closes = endsWithFields || text.startsWith(`${margin}}`);
      if (closes || length > MAX_LINE_LENGTH || pending.length >= MAX_LINES) flush();
    },
    end() {
      flush();
      next.end();
    },
  };
}

function joinedRecord(lines: Line[]): EmittedRecord | undefined {
  const [first, second] = lines;
  if (!first || !second) return undefined;
  const joined = lines.map(({ text }) => text).join('\n');
  const whole = unwrap(joined);
  const record = parseLine({ ...whole, time: whole.time ?? first.record.time });
  const parsed = first.record.lacksFields ? !record.lacksFields : whole.line !== joined;
  return parsed ? { record, emitter: first.emitter ?? whole.emitter } : undefined;
}
