/** The encodings that Karpenter has logged in. They are detected line by line, since one stream mixes them. */

import { parseJson } from '../../../base/json.ts';
import { parseTime, seconds } from '../../../base/time.ts';
import type { LogRecord } from '../../../core/model/log.ts';
import { auditEventFields } from './audit-event.ts';
import { parseObject, type Unwrapped } from './envelope.ts';
import { inNearestYear, parseKlog } from './klog.ts';

export interface ParsedLine extends LogRecord {
  /** False for text in no known encoding, such as a line of a stack trace. */
  structured: boolean;
  /** A klog line's time, until the year is inferred from a neighbour. */
  yearless?: string;
  /** A console record whose fields are not on this line. */
  lacksFields?: boolean;
}

/** Time, level, logger and caller. People leave out the first columns when they paste, and Karpenter the last. */
const CONSOLE_COLUMNS =
  /^\s*(?:(?:(\d{4}-\d\d-\d\d[T ]\d\d:\S{5,24})\s+)?(DEBUG|INFO|WARN|ERROR|D?PANIC|FATAL)\s+)?(?:((?:controller|webhook)(?:\.[\w.-]+)?)\s+)?(?:(\S{1,200}\.go:\d+)\s+)?/;
/** The fields are one JSON object at the end. The message before it may contain braces of its own. */
const FIELDS_STARTS: ((rest: string) => number)[] = [
  (rest) => rest.lastIndexOf('\t{"'),
  (rest) => rest.search(/\s\{\s*"commit"/),
  (rest) => rest.search(/\s\{\s*"/),
];
const GO_LOG = /^\s*(\d{4})\/(\d\d)\/(\d\d) (\d\d:\d\d:\d\d)(?:\.\d+)? /;
export const GO_PANIC = /^(?:panic|fatal error): /;
const KNOWN_FIELD = /"(level|time|logger|message|msg|commit|error)":\s?"([^"\\]*(?:\\.[^"\\]*){0,10000})/g;
const LATEST_SECOND = 1e11;

export function parseLine({ line, time }: Unwrapped): ParsedLine {
  const parsed = typeof line === 'string' ? parseText(line) : parseFields(auditEventFields(line) ?? line);
  parsed.time ??= parsed.yearless && time !== undefined ? inNearestYear(parsed.yearless, time) : time;
  return parsed;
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
    // A message alone may be a status condition's, in a dump that was given as a log.
    structured: parts.length > 0 && ('level' in fields || 'time' in fields || 'commit' in fields),
  };
}

const parseText = (line: string): ParsedLine =>
  parseConsole(line) ??
  parseKlog(line) ??
  parseGoLog(line) ??
  parseCutJson(line) ?? { text: unescaped(line), structured: GO_PANIC.test(line) };

function parseConsole(line: string): ParsedLine | undefined {
  const [columns = '', time, level, logger, caller] = CONSOLE_COLUMNS.exec(line) ?? [];
  if (!level && !logger) return undefined;
  const rest = line.slice(columns.length);

  for (const find of rest.trimEnd().endsWith('}') ? FIELDS_STARTS : []) {
    const start = find(rest);
    const fields = start >= 0 ? parseObject(rest.slice(start)) : undefined;
    if (!fields) continue;
    const message = rest.slice(0, start).trimEnd();
    return parseFields(Object.assign(fields, { level, time, logger, message }, caller && { caller }));
  }
  if (!level) return undefined;
  return { ...parseFields({ level, time, logger, message: unescaped(rest) }), lacksFields: true };
}

function parseGoLog(line: string): ParsedLine | undefined {
  const [head, year, month, day, clock] = GO_LOG.exec(line) ?? [];
  if (!head) return undefined;
  return { text: line.slice(head.length), time: parseTime(`${year}-${month}-${day}T${clock}Z`), structured: true };
}

/** A JSON record that was cut short no longer parses, but the fields before the cut can still be read. */
function parseCutJson(line: string): ParsedLine | undefined {
  if (!/\{\s?"level":/.test(line)) return undefined;
  const fields: Record<string, unknown> = {};
  for (const [, key = '', quoted = ''] of line.matchAll(KNOWN_FIELD)) {
    fields[key] ??= parseJson(`"${quoted}"`) ?? unescaped(quoted);
  }
  const parsed = parseFields(fields);
  return parsed.structured ? parsed : undefined;
}

/** Unescapes the quotes in a fragment of a record, so that patterns match it. */
export const unescaped = (fragment: string): string => fragment.replace(/\\{1,7}"/g, '"');
