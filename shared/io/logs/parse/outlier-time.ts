import { hours } from '../../../base/time.ts';
import type { ParsedEntry } from './multiline.ts';
import type { Stage } from './stage.ts';

const FAR_AHEAD = hours(1);

/**
 * Takes a record that is far ahead of every other, and of `knownAt`, for the work of a wrong clock. It gets the time
 * of the newest other record, or it would make all that came before it look long past.
 */
export function correctingLoneTime(
  next: Stage<ParsedEntry>,
  { knownAt = 0, corrected }: { knownAt?: number; corrected(from: number, to: number): void },
): Stage<ParsedEntry> {
  let newest: number | undefined;
  let held: { entry: ParsedEntry; time: number } | undefined;

  function pass(entry: ParsedEntry, time: number): void {
    newest = Math.max(newest ?? time, time);
    next.add(entry);
  }

  return {
    add(entry) {
      const { time } = entry.record;
      if (time === undefined) return next.add(entry);
      if (held && time >= held.time - FAR_AHEAD) {
        pass(held.entry, held.time);
        held = undefined;
      }
      if (time > Math.max(newest ?? 0, knownAt) + FAR_AHEAD && !held) held = { entry, time };
      else pass(entry, time);
    },
    end() {
      if (held && newest !== undefined) {
        held.entry.record.time = newest;
        corrected(held.time, newest);
      }
      if (held) next.add(held.entry);
      next.end();
    },
  };
}
