/** Decides which audits get a history record. The others are listed in the next record. */
import * as z from 'zod';
import { idOf } from '../../base/hash.ts';
import { iso, seconds } from '../../base/time.ts';
import type { Report } from '../findings/report.ts';
import { addGap, type Gap, maxWaitFor, RECORD_EVERY, visibilityOf, visibilitySchema } from './coverage.ts';
import { type Coverage, type EntryOf, type Trigger, triggerSchema } from './entry.ts';

/** Limits the list in a burst of events. An hour of sweeps a minute apart stays under it. */
const MAX_UNRECORDED = 100;

/** The audits since the last record. It is stored with every audit, so it is kept small. */
export const auditLogSchema = z.object({
  /** A hash of the last recorded state. */
  standing: z.string(),
  /** The newest audit that a record accounts for. `sight` is its visibility. Absent once the cluster has departed. */
  recorded: z.object({ at: z.number(), sight: visibilitySchema }).optional(),
  /** The later audits, which all saw the same state. */
  unrecorded: z.array(z.tuple([z.number(), triggerSchema.shape.type])).default([]),
  /** The last known version. An audit that cannot read the cluster keeps it. */
  karpenterVersion: z.string().optional(),
});

export type AuditLog = z.infer<typeof auditLogSchema>;

interface Audited {
  report: Report;
  trigger: Trigger;
  departed: EntryOf<'audit'>['departed'];
  /** The time between sweeps. The command line has none. */
  interval?: number;
}

/** Hashes what counts as a change. Times, counts and wording differ in every audit, so they are left out. */
function stateHashOf({ report, departed, interval }: Audited): string {
  if (departed) return 'departed';
  const { karpenter, kubernetes, log, findings, checks } = report;
  const open = findings
    .filter(({ status }) => status !== 'resolved')
    .map(({ id, status, severity, confidence, causedBy, silencedBy, objectCount }) => [
      id,
      status,
      severity,
      confidence,
      causedBy,
      silencedBy,
      objectCount,
    ]);
  const outcomes = checks.map(({ rule, outcome }) => [rule, outcome]);
  const view = [visibilityOf(report), Boolean(log?.skipped), interval];
  return idOf(JSON.stringify([karpenter.version, kubernetes.version, view, open.sort(), outcomes]));
}

/** Accounts for the audits since the last record, and gives the newest of them. */
function coverageOf(
  { report, trigger, departed, interval }: Audited,
  auditLog: AuditLog | undefined,
): { coverage: Coverage; newest: NonNullable<AuditLog['recorded']> } {
  const current = { at: Date.parse(report.at), trigger: trigger.type, sight: visibilityOf(report) };
  const start = auditLog?.recorded ?? current;
  const earlier = (auditLog?.unrecorded ?? []).map(([at, trigger]) => ({ at, trigger, sight: start.sight }));

  const gaps: Gap[] = [];
  let [newest, longestWait] = [start, 0];
  for (const audit of [...earlier, current]) {
    const wait = audit.at - newest.at;
    // An audit of older files is counted, but covers no time.
    if (wait < 0) continue;
    const span = { from: iso(newest.at), to: iso(audit.at) };
    if (wait > maxWaitFor(interval)) addGap(gaps, { ...span, reason: 'no-audit' });
    else if (newest.sight === 'blind') addGap(gaps, { ...span, reason: 'blind' });
    [newest, longestWait] = [{ at: audit.at, sight: audit.sight }, Math.max(longestWait, wait)];
  }
  const coverage = {
    from: iso(start.at),
    intervalSeconds: interval === undefined ? null : Math.round(interval / seconds(1)),
    audits: (departed ? earlier : [...earlier, current]).map((audit) => ({ ...audit, at: iso(audit.at) })),
    longestWaitSeconds: Math.round(longestWait / seconds(1)),
    gaps,
  };
  return { coverage, newest };
}

/** Whether waiting for the next audit could leave an hour with no record. */
function isDue(at: number, { recorded, unrecorded }: AuditLog, interval: number | undefined): boolean {
  if (!recorded) return false;
  const nextWithin = interval === undefined ? at - (unrecorded.at(-1)?.[0] ?? recorded.at) : maxWaitFor(interval);
  return at + nextWithin > recorded.at + RECORD_EVERY || unrecorded.length >= MAX_UNRECORDED;
}

/** The entry that an audit adds to its cluster's history, if anything has changed or one is due. */
export function enterAudit(
  audited: Audited,
  auditLog: AuditLog | undefined,
): { entry?: EntryOf<'audit'>; auditLog: AuditLog } {
  const { report, trigger, departed, interval } = audited;
  const [at, standing] = [Date.parse(report.at), stateHashOf(audited)];
  if (standing === auditLog?.standing && report.changes.length === 0 && !isDue(at, auditLog, interval)) {
    return {
      auditLog: departed ? auditLog : { ...auditLog, unrecorded: [...auditLog.unrecorded, [at, trigger.type]] },
    };
  }

  const { coverage, newest } = coverageOf(audited, auditLog);
  const was = auditLog?.karpenterVersion;
  const karpenterVersion = report.karpenter.version ?? was;
  const previousKarpenterVersion = was !== undefined && was !== karpenterVersion ? was : null;
  const { schemaVersion: _, ...body } = report;
  return {
    entry: { type: 'audit', ...body, trigger, departed, previousKarpenterVersion, coverage },
    auditLog: { standing, unrecorded: [], ...(!departed && { recorded: newest, karpenterVersion }) },
  };
}
