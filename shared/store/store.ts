import * as z from 'zod';
import { describeIssues, InputError } from '../errors.ts';
import { trackedSchema } from '../findings/lifecycle.ts';
import { cursorSchema } from '../logs/cursor.ts';
import { sightingSchema } from '../rules/sightings.ts';
import { clusterSchema } from '../snapshot/cluster.ts';
import { isRecord } from '../text.ts';

const SCHEMA_VERSION = 1;

/** All that one audit of a cluster leaves for the next. */
const memorySchema = z.object({
  schemaVersion: z.literal(SCHEMA_VERSION),
  /** Goes up by one with each commit. */
  revision: z.int(),
  cluster: clusterSchema,
  createdAt: z.number().optional(),
  auditedAt: z.number(),
  reachedCluster: z.boolean(),
  missedSweeps: z.int(),
  findings: z.array(trackedSchema),
  sightings: z.array(sightingSchema),
  /** By rule, when the cluster last refuted it. Log lines from before then are spent. */
  refutedAt: z.record(z.string(), z.number()),
  cursor: cursorSchema.optional(),
  /** The last commit that the controller logged, which names its version while the cluster cannot be read. */
  loggedCommit: z.object({ commit: z.string(), time: z.number().optional() }).optional(),
  /** The newest history record, and a digest of what it reported. */
  history: z.object({ sequence: z.int(), hash: z.string(), standing: z.string() }).optional(),
});

export const DESTINATIONS = ['cluster-topic', 'fleet-topic', 'slack', 'history'] as const;

/** What one destination is owed for one cluster, in order. */
export const mailboxSchema = z.object({ clusterId: z.string(), destination: z.enum(DESTINATIONS) });

export const letterSchema = mailboxSchema.extend({
  /** Sorts in the order of sending. */
  position: z.string(),
  /** A notice or a history record, as JSON. Null asks the destination only to get ready. */
  body: z.string().nullable(),
});

export type Memory = z.infer<typeof memorySchema>;
export type Destination = (typeof DESTINATIONS)[number];
export type Mailbox = z.infer<typeof mailboxSchema>;
export type Letter = z.infer<typeof letterSchema>;

export interface Store {
  load(clusterId: string): Promise<Memory | undefined>;
  /** Stores the memory and the letters together or not at all. Throws Conflict unless `revision` is the next one. */
  commit(memory: Memory, letters: Letter[]): Promise<void>;
  /** The letters not yet sent, oldest first. */
  owed(mailbox: Mailbox): Promise<Letter[]>;
  markSent(letter: Letter): Promise<void>;
}

export class Conflict extends InputError {
  override name = 'Conflict';

  constructor(clusterId: string) {
    super(`another audit of ${clusterId} finished first; run this one again`);
  }
}

export function parseMemory(stored: unknown, place: string): Memory {
  const memory = memorySchema.safeParse(stored);
  if (memory.success) return memory.data;
  if (isRecord(stored) && Number(stored.schemaVersion) > SCHEMA_VERSION) {
    throw new InputError(
      `${place} was written by a newer karpwatch (schemaVersion ${stored.schemaVersion}); upgrade this one`,
    );
  }
  throw new InputError(`${place} is damaged: ${describeIssues(memory.error)}`);
}
