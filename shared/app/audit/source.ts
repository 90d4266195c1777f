import type { AuditInput, Departure } from '../../core/decision/audit-input.ts';
import type { ClusterRecord } from '../../core/decision/cluster-record.ts';
import type { Cluster, Origin } from '../../core/model/cluster.ts';
import type { LogListener } from '../../core/model/log.ts';

/** The input of the pipeline: EKS, a kubeconfig or files. */
export interface Source {
  cluster: Cluster;
  origin: Origin;
  /** Reads the cluster, and streams its log to `listener`. */
  read(record: ClusterRecord | undefined, listener: LogListener): Promise<AuditInput | Departure>;
}
