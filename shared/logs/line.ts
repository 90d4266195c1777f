/** The encodings that Karpenter has logged in. They are told apart line by line, since one stream mixes them. */
import type { LogRecord } from '../snapshot/log.ts';
import { isRecord, parseJson } from '../text.ts';
import { parseTime, seconds } from '../time.ts';
import type { Unwrapped } from './envelope.ts';

export interface ParsedLine extends LogRecord {
  /** False for text in no known encoding, such as a line of a stack trace. */
  structured: boolean;
}

const CONSOLE = /^\s*(\d{4}-\d\d-\d\dT\S{8,30})\s+(DEBUG|INFO|WARN|ERROR|D?PANIC|FATAL)\s+/;
const GO_LOG = /^(\d{4})\/(\d\d)\/(\d\d) (\d\d:\d\d:\d\d)(?:\.\d+)? /;
const KLOG = /^[IWEF]\d{4} \d\d:\d\d:\d\d\.\d+ /;
const LATEST_SECOND = 1e11;

export function parseLine({ line, time }: Unwrapped): ParsedLine {
  const parsed = typeof line === 'string' ? parseText(line) : parseFields(line);
  return { ...parsed, time: parsed.time ?? time };
}

function parseFields(fields: Record<string, unknown>): ParsedLine {
  const parts = [fields.message, fields.msg, fields.error].filter((part) => typeof part === 'string');
  const { ts, commit } = fields;
  // Knative's fallback logger writes `ts`, in seconds.
  const epoch = typeof ts === 'number' && ts > 0 && ts < LATEST_SECOND ? Math.round(seconds(ts)) : undefined;
  return {
    text: parts.join(': '),
    time: parseTime(fields.time) ?? parseTime(ts) ?? epoch,
    commit: typeof commit === 'string' ? commit.slice(0, 50) : undefined,
    level: typeof fields.level === 'string' ? fields.level.toUpperCase() : undefined,
    fields,
    structured: parts.length > 0,
  };
}

function parseText(line: string): ParsedLine {
  const [head, stamp, level] = CONSOLE.exec(line) ?? [];
  if (head) return { ...parseConsole(line.slice(head.length)), time: parseTime(stamp), level, structured: true };

  const [goHead, year, month, day, clock] = GO_LOG.exec(line) ?? [];
  if (goHead)
    return { text: line.slice(goHead.length), time: parseTime(`${year}-${month}-${day}T${clock}Z`), structured: true };

  return { text: unescaped(line), structured: KLOG.test(line) };
}

/** The fields are one JSON object at the end. The message before it may hold braces of its own. */
function parseConsole(rest: string): LogRecord {
  const starts = [rest.lastIndexOf('\t{"'), rest.search(/\s\{"commit"/), rest.search(/\s\{"/)];
  for (const start of new Set(starts.filter((index) => index >= 0))) {
    const fields = parseJson(rest.slice(start));
    if (isRecord(fields)) return parseFields({ ...fields, message: rest.slice(0, start).trimEnd() });
  }
  return { text: unescaped(rest) };
}

/** A record that was cut short or split no longer parses, but its text still reads once the quoting is undone. */
const unescaped = (fragment: string): string => fragment.replace(/\\{1,7}"/g, '"');
