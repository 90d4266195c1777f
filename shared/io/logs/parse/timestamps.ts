import { days } from '../../../base/time.ts';
import { inLatestYear, inNearestYear } from './klog.ts';
import type { Entry } from './multiline.ts';
import type { Stage } from './stage.ts';

const MOST_WAITING = 1000;

/**
 * Gives a record with no time that of the record before it, and a klog line its year: that of a neighbour, else the
 * last that fits before `until`.
 */
export function dating(next: Stage<Entry>, until = Number.POSITIVE_INFINITY): Stage<Entry> {
  let last: number | undefined;
  let waiting: Entry[] = [];

  function pass(entry: Entry, neighbour: number | undefined): void {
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
        if (waiting.push(entry) >= MOST_WAITING) release();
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
