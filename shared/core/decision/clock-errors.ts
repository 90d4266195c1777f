import { hours, iso } from '../../base/time.ts';
import type { TrackedFinding } from '../findings/lifecycle.ts';
import type { ClusterRecord } from './cluster-record.ts';

/** Far more than the clock skew between two machines that share a store. */
const MAX_SKEW = hours(1);

/** Caps the times of a record stored under a wrong clock. Otherwise no finding could reopen until that date. */
export function notAfter(now: number, record: ClusterRecord): ClusterRecord {
  const isWrong = (time = 0): boolean => time > now + MAX_SKEW;
  const times = [record.auditedAt, ...record.findings.map(({ finding }) => Date.parse(finding.lastSeen))];
  if (!times.some(isWrong)) return record;

  const capped = (time: string): string => iso(Math.min(Date.parse(time), now));
  const corrected = ({ finding, told, ...rest }: TrackedFinding): TrackedFinding => ({
    ...rest,
    graceFrom: undefined,
    trace: rest.trace && { ...rest.trace, last: Math.min(rest.trace.last, now) },
    told: Object.fromEntries(Object.entries(told).map(([who, one]) => [who, { ...one, at: Math.min(one.at, now) }])),
    finding: {
      ...finding,
      firstSeen: capped(finding.firstSeen),
      lastSeen: capped(finding.lastSeen),
    },
  });
  return {
    ...record,
    auditedAt: Math.min(record.auditedAt, now),
    findings: record.findings
      .filter(({ finding }) => !finding.resolvedAt || !isWrong(Date.parse(finding.resolvedAt)))
      .map(corrected),
    sightings: record.sightings.filter(({ last }) => !isWrong(last)),
    refutedAt: Object.fromEntries(Object.entries(record.refutedAt).filter(([, time]) => !isWrong(time))),
  };
}
