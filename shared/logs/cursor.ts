/** Where the log was found, how far each source of it has been read, and what must not be counted again. */
import * as z from 'zod';
import { UNREAD_REASONS } from '../snapshot/read.ts';
import { hours, minutes } from '../time.ts';
import { identitySchema } from './attribution.ts';
import { placeSchema } from './place.ts';

/** Shippers deliver late, with the original timestamps, so each scan goes back over the end of the last. */
export const OVERLAP = minutes(10);
/** Longer than any rule's quiet period, so that a first audit has all the evidence that still counts. */
const FIRST_LOOKBACK = minutes(90);
export const LONGEST_CATCH_UP = hours(6);
export const LONGEST_SILENCE = hours(24);

const progressSchema = z.object({
  readTo: z.number(),
  /** Fingerprints of the lines already counted that the next scan will meet again, with their timestamps. */
  seen: z.record(z.string(), z.number()),
  /** Lines up to this time are not counted again, though their fingerprints are not kept. */
  countedTo: z.number(),
});

const cloudWatchSchema = progressSchema.extend({
  place: placeSchema,
  /** Since when every window has been read whole. */
  wholeSince: z.number(),
  /** The controller's newest line in this group, of any level. */
  heard: z.object({ at: z.number(), stream: z.string() }),
  /** Up to when the shipper is known to have delivered the controller's lines. */
  shippedTo: z.number().optional(),
});

const searchSchema = z.object({
  /** Digests of what it depended on. */
  settings: z.string(),
  pods: z.string(),
  /** When the first search with these was made, and the latest. */
  since: z.number(),
  at: z.number(),
  /** Why it found nothing, and the likeliest place for the log to turn up. */
  failure: z.object({ ok: z.literal(false), reason: z.enum(UNREAD_REASONS), detail: z.string() }).optional(),
  lookout: placeSchema.optional(),
});

/** A container's newest line that was read: its millisecond, and how many lines of that millisecond were. */
const markSchema = z.object({ time: z.number(), lines: z.number(), restarts: z.number() });

export const cursorSchema = z.object({
  identity: identitySchema.optional(),
  /** The controller's newest line from any source. */
  heardAt: z.number().optional(),
  search: searchSchema.optional(),
  cloudWatch: cloudWatchSchema.optional(),
  /** Kept only while the pods stand in for CloudWatch. */
  pods: z.object({ readTo: z.number(), wholeSince: z.number(), marks: z.record(z.string(), markSchema) }).optional(),
  controlPlane: progressSchema.optional(),
  /** The span that log files have covered without a gap. */
  files: z.object({ from: z.number(), to: z.number() }).optional(),
});

export type Cursor = z.infer<typeof cursorSchema>;
export type Progress = z.infer<typeof progressSchema>;
export type CloudWatchCursor = z.infer<typeof cloudWatchSchema>;
export type Search = z.infer<typeof searchSchema>;
export type Mark = z.infer<typeof markSchema>;

export function scanStart(readTo: number | undefined, now: number): number {
  if (readTo === undefined) return now - FIRST_LOOKBACK;
  return Math.max(Math.min(readTo, now) - OVERLAP, now - LONGEST_CATCH_UP);
}
