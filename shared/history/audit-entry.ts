import * as z from 'zod';
import { idOf } from '../digest.ts';
import type { Report } from '../findings/report.ts';
import type { EntryOf, Trigger } from './entry.ts';

/** What a cluster's audits carry forward to know when the next entry is due. */
export const ledgerSchema = z.object({ standing: z.string() });

export type Ledger = z.infer<typeof ledgerSchema>;

interface Audited {
  report: Report;
  trigger: Trigger;
  departed: EntryOf<'audit'>['departed'];
}

/** What a reviewer would call a change. Times, counts and wording move with every audit, and are left out. */
function standingOf({ report: { karpenter, log, findings, checks }, departed }: Audited): string {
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
  return idOf(JSON.stringify([karpenter.version, departed, Boolean(log?.skipped), open.sort(), outcomes]));
}

/** The entry that an audit adds to its cluster's history, if anything has changed since the last. */
export function enterAudit(audited: Audited, ledger: Ledger | undefined): { entry?: EntryOf<'audit'>; ledger: Ledger } {
  const { report, trigger, departed } = audited;
  const standing = standingOf(audited);
  if (standing === ledger?.standing && report.changes.length === 0) return { ledger };
  return { entry: { ...report, type: 'audit', trigger, departed }, ledger: { standing } };
}
