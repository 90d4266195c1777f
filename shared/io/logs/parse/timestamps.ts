import { days } from '../../../base/time.ts';
import { inLatestYear, inNearestYear } from './klog.ts';
import type { EmittedRecord } from './multiline.ts';
import type { Stage } from './stage.ts';

const MAX_WAITING = 1000;

/**
 * Gives a record with no time that of the record before it, and a klog line its year: that of a neighbour, else the
 * last that fits before `until`.
 */
export function inferringTimestamps(
  next: Stage<EmittedRecord>,
  until = Number.POSITIVE_INFINITY,
): Stage<EmittedRecord> {
  let last: number | undefined;
  let waiting: EmittedRecord[] = [];

  function pass(item: EmittedRecord, neighbour: number | undefined): void {
    const { record } = item;
    if (record.time === undefined && record.yearless) {
      // A line from just after `until` is not one from the year before.
      record.time =
        neighbour === undefined
          ? inLatestYear(record.yearless, until + days(31))
          : inNearestYear(record.yearless, neighbour);
    }
    record.time ??= last;
    last = record.time;
    next.add(item);
  }

  function flush(neighbour?: number): void {
    for (const item of waiting) pass(item, neighbour ?? last);
    waiting = [];
  }

  return {
    add(item) {
      const { time, yearless } = item.record;
      if (time === undefined && last === undefined && (yearless || waiting.length > 0)) {
        if (waiting.push(item) >= MAX_WAITING) flush();
        return;
      }
      if (waiting.length > 0) flush(time);
      pass(item, last);
    },
    end() {
      flush();
      next.end();
    },
  };
}
