/** The fleet in a few numbers, for the dashboard. None is by cluster, as CloudWatch bills each metric. */

import type { ClusterRecord } from '../../core/decision/cluster-record.ts';
import { isActive, type Severity } from '../../core/findings/finding.ts';
import { BUILT_IN_RULES } from '../../core/rules/rule-set.ts';
import type { Listing } from '../../io/store/documents.ts';

const SELF_MONITORING_RULES: string[] = BUILT_IN_RULES.filter(({ selfMonitoring }) => selfMonitoring).map(
  ({ id }) => id,
);

/** A cluster that has missed this many sweeps is overdue. */
const MAX_MISSED_SWEEPS = 3;

export const isOverdue = ({ auditedAt, sweepInterval = Infinity }: ClusterRecord, now: number): boolean =>
  now - auditedAt > MAX_MISSED_SWEEPS * sweepInterval;

/** A cluster whose state cannot be read cannot be audited, so it counts as overdue. */
export function fleetMetrics({ found, unreadable }: Listing<ClusterRecord>, now: number): Record<string, number> {
  const clusters = found.filter(({ departed }) => !departed);
  const firing = clusters.map(({ findings }) => findings.map(({ finding }) => finding).filter(isActive));
  const count = (wanted: Severity): number =>
    firing.flat().filter(({ severity, causedBy }) => severity === wanted && !causedBy).length;
  return {
    Clusters: clusters.length,
    OverdueClusters: clusters.filter((record) => isOverdue(record, now)).length + unreadable.length,
    BlindClusters: firing.filter((findings) => findings.some(({ rule }) => SELF_MONITORING_RULES.includes(rule)))
      .length,
    CriticalFindings: count('critical'),
    WarningFindings: count('warning'),
  };
}
