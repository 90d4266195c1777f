import * as z from 'zod';
import { trackedSchema } from '../findings/lifecycle.ts';
import type { Silence } from '../findings/silence.ts';
import { ledgerSchema } from '../history/audit-entry.ts';
import { cursorSchema } from '../logs/cursor.ts';
import { readinessSchema } from '../preflight/readiness.ts';
import { sightingSchema } from '../rules/sightings.ts';
import { clusterSchema } from '../snapshot/cluster.ts';
import { documents } from './documents.ts';
import { type Letter, post } from './outbox.ts';
import { SILENCE_LIST, silenceLists } from './silences.ts';
import type { Table } from './table.ts';

/** All that one audit of a cluster leaves for the next. */
const memorySchema = z.object({
  /** Goes up by one with each commit. */
  revision: z.int(),
  cluster: clusterSchema,
  createdAt: z.number().optional(),
  /** The last that could be read, which routes go by. */
  tags: z.record(z.string(), z.string()).optional(),
  /** Set once the cluster is deleted, or no longer configured. */
  departed: z.boolean().optional(),
  auditedAt: z.number(),
  /** How often an audit is expected. The command line keeps no schedule. */
  sweepInterval: z.number().optional(),
  karpenterVersion: z.string().optional(),
  kubernetesVersion: z.string().optional(),
  /** The minor version that an UpdateClusterVersion call is taking the cluster to, until it gets there. */
  upgrade: z.object({ to: z.string(), since: z.number() }).optional(),
  /** For the target in the settings. */
  readiness: readinessSchema.optional(),
  /** The way by which the cluster last answered. */
  route: z.enum(['direct', 'relay']).optional(),
  reachedCluster: z.boolean(),
  missedSweeps: z.int(),
  findings: z.array(trackedSchema),
  sightings: z.array(sightingSchema),
  /** By rule, when the cluster last refuted it. Log lines from before then are spent. */
  refutedAt: z.record(z.string(), z.number()),
  /** The team's own signatures, and when an audit last found them changed. */
  signatures: z.object({ id: z.string().optional(), changedAt: z.number().optional() }).optional(),
  cursor: cursorSchema.optional(),
  /** The last commit that the controller logged, which names its version while the cluster cannot be read. */
  loggedCommit: z.object({ commit: z.string(), time: z.number().optional() }).optional(),
  ledger: ledgerSchema.optional(),
  /** When the settings of the cluster's topic were last sent for checking. */
  topicCheckedAt: z.number().optional(),
});

export type Memory = z.infer<typeof memorySchema>;

export const memories = documents('cluster', memorySchema);

export interface Recollection {
  before: Memory | undefined;
  silences: Silence[];
}

/** What an audit needs from the table, in one call. */
export async function recall(table: Table, clusterId: string): Promise<Recollection> {
  const [memory, list] = await table.get([memories.key(clusterId), silenceLists.key(SILENCE_LIST)]);
  return { before: memory && memories.parse(memory), silences: list ? silenceLists.parse(list).silences : [] };
}

/** Stores the memory and the letters together or not at all. Throws Conflict if another audit got there first. */
export const commit = (table: Table, memory: Memory, letters: Letter[]): Promise<void> =>
  table.write([memories.put(memory.cluster.id, memory, memory.revision), ...letters.map(post)]);

/** Whether anyone is still to hear from this cluster. */
export const isWatched = ({ departed, findings }: Memory): boolean =>
  !departed || findings.some(({ told }) => Object.keys(told).length > 0);
