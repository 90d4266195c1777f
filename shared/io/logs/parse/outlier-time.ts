import { hours } from '../../../base/time.ts';
import type { EmittedRecord } from './multiline.ts';
import type { Stage } from './stage.ts';

const FAR_AHEAD = hours(1);

/**
 * A record that is far ahead of every other, and of `knownAt`, comes from a wrong clock. It gets the time
 * of the newest other record, or it would make all that came before it look old.
 */
export function correctingOutlierTime(
  next: Stage<EmittedRecord>,
  { knownAt = 0, corrected }: { knownAt?: number; corrected(from: number, to: number): void },
): Stage<EmittedRecord> {
  let newest: number | undefined;
  let pending: { item: EmittedRecord; time: number } | undefined;

  function pass(item: EmittedRecord, time: number): void {
    newest = Math.max(newest ?? time, time);
    next.add(item);
  }

  return {
    add(item) {
      const { time } = item.record;
      if (time === undefined) return next.add(item);
      if (pending && time >= pending.time - FAR_AHEAD) {
        pass(pending.item, pending.time);
        pending = undefined;
      }
      if (time > Math.max(newest ?? 0, knownAt) + FAR_AHEAD && !pending) pending = { item, time };
      else pass(item, time);
    },
    end() {
      if (pending && newest !== undefined) {
        pending.item.record.time = newest;
        corrected(pending.time, newest);
      }
      if (pending) next.add(pending.item);
      next.end();
    },
  };
}
