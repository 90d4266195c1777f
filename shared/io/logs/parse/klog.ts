/** The Kubernetes libraries' format: `E1209 11:37:49.507135       1 reflector.go:424] message`. */

import { days, parseTime } from '../../../base/time.ts';
import type { LogRecord } from '../../../core/model/log.ts';

const HEADER = /^\s*([IWEF])(\d\d)(\d\d) (\d\d:\d\d:\d\d\.\d{1,9})\s+(?:\d+ \S{1,200}\] )?/;
const LEVELS: Record<string, string> = { I: 'INFO', W: 'WARN', E: 'ERROR', F: 'FATAL' };

export function parseKlog(line: string): (LogRecord & { yearless: string; structured: true }) | undefined {
  const [header, letter = '', month, day, clock] = HEADER.exec(line) ?? [];
  if (!header) return undefined;
  return {
    // Its structured form quotes the error.
    text: line.slice(header.length).replaceAll('\\"', '"'),
    level: LEVELS[letter],
    yearless: `${month}-${day}T${clock}Z`,
    structured: true,
  };
}

/** Infers the year of a klog time from a line that was logged within half a year of it. */
export function inNearestYear(yearless: string, neighbour: number): number | undefined {
  return inLatestYear(yearless, neighbour + days(183));
}

/** Infers the year of a klog time that cannot be after `limit`. */
export function inLatestYear(yearless: string, limit: number): number | undefined {
  const year = new Date(limit).getUTCFullYear();
  const time = parseTime(`${year}-${yearless}`);
  return time !== undefined && time > limit ? parseTime(`${year - 1}-${yearless}`) : time;
}
