import type { Resolution } from '../findings/finding.ts';
import type { Cursor } from '../logs/cursor.ts';
import type { Cluster, Origin } from '../snapshot/cluster.ts';
import type { LogCoverage, LogListener } from '../snapshot/log.ts';
import type { ClusterState } from '../snapshot/state.ts';
import type { Memory } from '../store/memory.ts';

export interface Reading {
  /** The time to judge at. Undefined means now: files need not mention a time. */
  at?: number;
  state: ClusterState;
  logs: LogCoverage;
  cursor?: Cursor;
  createdAt?: number;
  route?: Memory['route'];
  tags?: Record<string, string>;
}

/** There is nothing left to audit, and the cluster's findings close. */
export interface Departure {
  departed: Exclude<Resolution, 'fixed'>;
}

/** One end of the pipeline: EKS, a kubeconfig or files. */
export interface Source {
  cluster: Cluster;
  origin: Origin;
  /** Reads the cluster, and streams its log to `listener`. */
  read(memory: Memory | undefined, listener: LogListener): Promise<Reading | Departure>;
}
