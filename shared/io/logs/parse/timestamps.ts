import { days } from '../../../base/time.ts';
import { inLatestYear, inNearestYear } from './klog.ts';
import type { ParsedEntry } from './multiline.ts';
import type { Stage } from './stage.ts';

const MAX_WAITING = 1000;

/**
 * Gives a record with no time that of the record before it, and a klog line its year: that of a neighbour, else the
 * last that fits before `until`.
 */
export function inferringTimestamps(next: Stage<ParsedEntry>, until = Number.POSITIVE_INFINITY): Stage<ParsedEntry> {
  let last: number | undefined;
  let waiting: ParsedEntry[] = [];

  function pass(entry: ParsedEntry, neighbour: number | undefined): void {
    const { record } = entry;
    if (record.time === undefined && record.yearless) {
      // A line from just after `until` is not one from the year before.
      record.time =
        neighbour === undefined
          ? inLatestYear(record.yearless, until + days(31))
          : inNearestYear(record.yearless, neighbour);
    }
    record.time ??= last;
    last = record.time;
    next.add(entry);
  }

  function release(neighbour?: number): void {
    for (const entry of waiting) pass(entry, neighbour ?? last);
    waiting = [];
  }

  return {
    add(entry) {
      const { time, yearless } = entry.record;
      if (time === undefined && last === undefined && (yearless || waiting.length > 0)) {
        if (waiting.push(entry) >= MAX_WAITING) release();
        return;
      }
      if (waiting.length > 0) release(time);
      pass(entry, last);
    },
    end() {
      release();
      next.end();
    },
  };
}
