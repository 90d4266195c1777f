import { hours, iso } from '../../base/time.ts';
import type { Tracked } from '../findings/lifecycle.ts';
import type { Memory } from './cluster-record.ts';

/** Two machines that share a store disagree on the time by far less. */
const MOST_SKEW = hours(1);

/** Brings a memory that was stored under a wrong clock back to `now`. No fault could reopen until that date otherwise. */
export function notAfter(now: number, memory: Memory): Memory {
  const isWrong = (time = 0): boolean => time > now + MOST_SKEW;
  const times = [memory.auditedAt, ...memory.findings.map(({ finding }) => Date.parse(finding.lastSeen))];
  if (!times.some(isWrong)) return memory;

  const capped = (time: string): string => iso(Math.min(Date.parse(time), now));
  const corrected = ({ finding, told, ...rest }: Tracked): Tracked => ({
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
    ...memory,
    auditedAt: Math.min(memory.auditedAt, now),
    findings: memory.findings
      .filter(({ finding }) => !finding.resolvedAt || !isWrong(Date.parse(finding.resolvedAt)))
      .map(corrected),
    sightings: memory.sightings.filter(({ last }) => !isWrong(last)),
    refutedAt: Object.fromEntries(Object.entries(memory.refutedAt).filter(([, time]) => !isWrong(time))),
  };
}
