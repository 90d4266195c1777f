/** Where the last scan of a log group ended, and what the next one must not count again. */
import * as z from 'zod';
import { hours, minutes } from '../time.ts';
import { identitySchema } from './attribution.ts';

/** Shippers deliver late, with the original timestamps, so each scan goes back over the end of the last. */
export const OVERLAP = minutes(10);
/** Longer than any rule's quiet period, so that a first audit has all the evidence that still counts. */
export const FIRST_LOOKBACK = minutes(90);
const LONGEST_CATCH_UP = hours(6);
const MOST_SEEN = 2000;

export const cursorSchema = z.object({
  group: z.string(),
  readTo: z.number(),
  /** Since when every window has been read whole. */
  wholeSince: z.number(),
  /** Fingerprints of the lines already counted that the next scan will meet again, with their timestamps. */
  seen: z.record(z.string(), z.number()),
  /** Lines up to this time are not counted again, though their fingerprints were too many to keep. */
  countedTo: z.number(),
  /** The controller's newest line, of any level. */
  heardAt: z.number().optional(),
  /** Since when it is known to have logged nothing. */
  silentSince: z.number(),
  identity: identitySchema.optional(),
});

export type Cursor = z.infer<typeof cursorSchema>;

export function scanStart(cursor: Cursor | undefined, now: number): number {
  if (!cursor) return now - FIRST_LOOKBACK;
  return Math.max(Math.min(cursor.readTo, now) - OVERLAP, now - LONGEST_CATCH_UP);
}

/** Keeps the newest fingerprints that a scan resuming from `readTo` can meet. */
export function remember(
  seen: Map<string, number>,
  readTo: number,
  countedTo: number,
): Pick<Cursor, 'seen' | 'countedTo'> {
  const needed = [...seen].filter(([, time]) => time >= readTo - OVERLAP).sort((a, b) => b[1] - a[1]);
  return {
    seen: Object.fromEntries(needed.slice(0, MOST_SEEN)),
    countedTo: Math.max(countedTo, needed[MOST_SEEN]?.[1] ?? 0),
  };
}
