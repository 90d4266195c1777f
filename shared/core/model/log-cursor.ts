import * as z from 'zod';
import { hours, minutes } from '../../base/time.ts';
import { UNREAD_REASONS } from './read.ts';

/** Shippers deliver late, with the original timestamps, so each scan goes back over the end of the last. */
export const OVERLAP = minutes(10);
/** Longer than any rule's quiet period, so that a first audit has all the evidence that still counts. */
const FIRST_LOOKBACK = minutes(90);
export const MAX_CATCH_UP = hours(6);
export const MAX_SILENCE = hours(24);

const layoutSchema = z.discriminatedUnion('by', [
  // A stream's name is `head`, then the pod's.
  z.object({ by: z.literal('stream'), head: z.string() }),
  // A stream's name starts with the node's.
  z.object({ by: z.literal('node') }),
  // With `perNode`, all the pods of a node share the stream that is named after it.
  z.object({ by: z.literal('envelope'), shipper: z.enum(['fluent-bit', 'otel']), perNode: z.boolean().optional() }),
  // Each event names its pod somewhere. `?` terms cannot be added to that, so routine lines are downloaded too.
  z.object({ by: z.literal('mention') }),
  // The configuration names the streams.
  z.object({ by: z.literal('setting'), prefix: z.string() }),
]);

export const logLocationSchema = z.object({
  group: z.string(),
  region: z.string().optional(),
  /** Whether other clusters may write to it too. */
  shared: z.boolean(),
  layout: layoutSchema,
});

export type Layout = z.infer<typeof layoutSchema>;
export type LogLocation = z.infer<typeof logLocationSchema>;

const containerSchema = z.object({
  pod: z.string(),
  name: z.string(),
  node: z.string().optional(),
  /** The runtime's id, which changes with each restart. */
  id: z.string().optional(),
  seenAt: z.number(),
});

export const identitySchema = z.object({
  namespace: z.string(),
  deployment: z.string(),
  /** Pod names without their random suffix, newest first. The hash in them differs between clusters. */
  stems: z.array(z.string()),
  /** Those that run now, then those that earlier audits saw. */
  containers: z.array(containerSchema).default([]),
  /** When an audit last saw a container that was new to it. */
  changedAt: z.number().default(0),
  /** When the oldest running replica started. A controller always logs as it starts. */
  startedAt: z.number().optional(),
  /** The pod that holds one of the namespace's Leases. The other replicas log nothing while they wait. */
  leader: z.string().optional(),
});

export type Identity = z.infer<typeof identitySchema>;
export type SeenContainer = z.infer<typeof containerSchema>;

const progressSchema = z.object({
  readTo: z.number(),
  /** Fingerprints of the lines already counted that the next scan will return again, with their timestamps. */
  seen: z.record(z.string(), z.number()),
  /** Lines up to this time are not counted again, though their fingerprints are not kept. */
  countedTo: z.number(),
});

const cloudWatchSchema = progressSchema.extend({
  /** The log's location. This key, like all in this file, is stored and cannot be renamed. */
  place: logLocationSchema,
  /** Since when the log has been read without a gap. */
  wholeSince: z.number(),
  /** The last seen line of the controller in this group, of any level. */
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
  /** Why it found nothing, and the candidate location that later audits check first. */
  failure: z.object({ ok: z.literal(false), reason: z.enum(UNREAD_REASONS), detail: z.string() }).optional(),
  lookout: logLocationSchema.optional(),
});

/** A container's newest line that was read: its millisecond, and how many lines of that millisecond were. */
const logPositionSchema = z.object({ time: z.number(), lines: z.number(), restarts: z.number() });

export const cursorSchema = z.object({
  identity: identitySchema.optional(),
  /** When the controller's last seen line was logged, from any source. */
  heardAt: z.number().optional(),
  search: searchSchema.optional(),
  cloudWatch: cloudWatchSchema.optional(),
  /** Kept only while the pods are read in place of CloudWatch. */
  pods: z
    .object({ readTo: z.number(), wholeSince: z.number(), marks: z.record(z.string(), logPositionSchema) })
    .optional(),
  controlPlane: progressSchema.optional(),
  /** The span that log files have covered without a gap. */
  files: z.object({ from: z.number(), to: z.number() }).optional(),
});

export type Cursor = z.infer<typeof cursorSchema>;
export type Progress = z.infer<typeof progressSchema>;
export type CloudWatchCursor = z.infer<typeof cloudWatchSchema>;
export type Search = z.infer<typeof searchSchema>;
export type LogPosition = z.infer<typeof logPositionSchema>;

export function scanStart(readTo: number | undefined, now: number): number {
  if (readTo === undefined) return now - FIRST_LOOKBACK;
  return Math.max(Math.min(readTo, now) - OVERLAP, now - MAX_CATCH_UP);
}
