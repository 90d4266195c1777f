import { LONGEST_LINE } from '../../files/limits.ts';
import { type Emitter, type Unwrapped, unwrap } from '../envelope.ts';
import { type ParsedLine, parseLine } from '../line.ts';
import type { Stage } from './stage.ts';

export interface Entry {
  record: ParsedLine;
  emitter?: Emitter;
}

const MOST_LINES = 5000;

/**
 * Parses lines, and rejoins a record that is spread over several: pretty-printed JSON, or a console record whose
 * message holds newlines. Lines that turn out not to form one go on singly.
 */
export function parsingSpreadRecords(next: Stage<Entry>): Stage<Unwrapped> {
  let held: (Entry & { text: string })[] = [];
  let length = 0;
  /** The indentation of the first held line, at which a pretty-printed record closes. */
  let margin = '';

  function release(): void {
    const [first] = held;
    if (!first) return;
    const whole = held.length > 1 ? unwrap(held.map(({ text }) => text).join('\n')) : undefined;
    const record = whole && parseLine({ ...whole, time: whole.time ?? first.record.time });
    const mended = typeof whole?.line === 'object' || (record?.commit !== undefined && first.record.lacksFields);
    const entries = record && mended ? [{ record, emitter: first.emitter ?? whole?.emitter }] : held;
    held = [];
    length = 0;
    for (const entry of entries) next.add(entry);
  }

  return {
    add(unwrapped) {
      const { line, emitter } = unwrapped;
      const record = parseLine(unwrapped);
      const starts = typeof line === 'string' ? record.structured || line.trimEnd() === `${margin}{` : 'level' in line;
      if (starts) release();
      if (held.length === 0) {
        const opens = record.lacksFields || (typeof line === 'string' && line.trim() === '{');
        if (!opens) return next.add({ record, emitter });
      }

      const text = typeof line === 'string' ? line : `\t${JSON.stringify(line)}`;
      if (held.length === 0) margin = text.slice(0, text.length - text.trimStart().length);
      held.push({ record, emitter, text });
      length += text.length;
      const closes = text.startsWith(`${margin}}`) || (text.includes('{"commit"') && text.trimEnd().endsWith('}'));
      if (closes || length > LONGEST_LINE || held.length >= MOST_LINES) release();
    },
    end() {
      release();
      next.end();
    },
  };
}
