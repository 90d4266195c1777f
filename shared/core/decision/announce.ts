/** Turns a decision into a report and outbox items. No I/O, and no clock. */

import { idOf } from '../../base/hash.ts';
import { days, iso } from '../../base/time.ts';
import type { AuditContext } from '../context/audit-context.ts';
import { mostSevereFirst } from '../findings/finding.ts';
import type { TrackedFinding } from '../findings/lifecycle.ts';
import {
  changeSince,
  type LastNotified,
  lastNotifiedAfter,
  type Notice,
  type NoticeType,
  noticeDue,
} from '../findings/notice.ts';
import type { Report } from '../findings/report.ts';
import { selectsFinding } from '../findings/silence.ts';
import { enterAudit } from '../history/audit-entry.ts';
import type { ClusterRecord } from './cluster-record.ts';
import type { Decision, DecisionOptions } from './decide.ts';
import { type OutboxItem, positionOf, type Receiver } from './outbox-item.ts';
import { reportOf } from './report.ts';

/**
 * A DynamoDB transaction takes 100 writes: these, the cluster's record, its history entry and a topic check. The least
 * severe notices past this limit wait for the next audit.
 */
const MAX_NOTICES = 97;
const CHECK_TOPIC_EVERY = days(1);
/** The history records every change at once, even for a muted or flapping finding. */
const HISTORY = 'history';

export interface AuditResult {
  report: Report;
  record: ClusterRecord;
  items: OutboxItem[];
  /** What was read. Absent for a cluster that has departed. */
  context?: AuditContext;
}

type Draft = Pick<OutboxItem, 'destination' | 'address' | 'content'>;

export function announce(decision: Decision, options: DecisionOptions, receivers: readonly Receiver[]): AuditResult {
  const { cluster, trigger, before } = options;
  const { record, departed = null } = decision;
  const { auditedAt, revision } = record;
  const drafts: Draft[] = [];
  const changes: Report['changes'] = [];

  const findings = record.findings
    .toSorted((a, b) => mostSevereFirst(a.finding, b.finding))
    .map((tracked): TrackedFinding => {
      const { finding } = tracked;
      const notified: TrackedFinding['told'] = {};
      function note(receiver: string, type: NoticeType | undefined): void {
        const previous = tracked.told[receiver];
        const now = type ? lastNotifiedAfter(finding, previous, auditedAt) : previous;
        if (now && type !== 'resolved') notified[receiver] = now;
      }

      const change = changeSince(finding, tracked.told[HISTORY]);
      if (change) changes.push({ key: finding.id, type: change });
      note(HISTORY, change);

      for (const receiver of receivers) {
        const { destination, address } = receiver;
        const name = destination === 'slack' ? `slack ${address}` : destination;
        const previous = tracked.told[name];
        const mentions = receiver.route(finding, record.tags ?? {});
        const noticeOptions = {
          at: auditedAt,
          flapping: tracked.flapping ?? false,
          muted: isMuted(tracked, receiver, options),
          routed: mentions !== undefined,
        };
        const type = drafts.length < MAX_NOTICES ? noticeDue(finding, previous, noticeOptions) : undefined;
        note(name, type);
        if (!type) continue;
        const notice = noticeOf(type, tracked, previous, record);
        const content = { kind: 'notice' as const, notice, mentions: type === 'resolved' ? [] : (mentions ?? []) };
        drafts.push({ destination, address, content });
      }
      return { ...tracked, told: notified };
    });

  const topic = receivers.find(({ destination }) => destination === 'cluster-topic');
  const checksTopic = topic && !departed && auditedAt - (before?.topicCheckedAt ?? -Infinity) >= CHECK_TOPIC_EVERY;
  if (checksTopic) drafts.push({ destination: 'cluster-topic', address: cluster.id, content: { kind: 'check-topic' } });

  const report = reportOf(decision, options, changes);
  const { entry, auditLog } = enterAudit(
    { report, trigger, departed, interval: options.sweepInterval },
    before?.ledger,
  );
  if (entry) drafts.push({ destination: 'history', address: cluster.id, content: { kind: 'entry', entry } });

  return {
    report,
    context: decision.context,
    record: { ...record, findings, ledger: auditLog, topicCheckedAt: checksTopic ? auditedAt : before?.topicCheckedAt },
    items: drafts.map((item, index) => ({
      ...item,
      position: positionOf(auditedAt, cluster.id, revision, index),
      queuedAt: auditedAt,
    })),
  };
}

const isMuted = ({ finding }: TrackedFinding, { destination }: Receiver, { silences }: DecisionOptions): boolean =>
  silences.some(
    ({ match, ownerTopic }) => selectsFinding(match, finding) && (ownerTopic || destination !== 'cluster-topic'),
  );

function noticeOf(
  type: NoticeType,
  { finding }: TrackedFinding,
  previous: LastNotified | undefined,
  record: ClusterRecord,
): Notice {
  const { cluster, revision, auditedAt, karpenterVersion = null } = record;
  return {
    schemaVersion: 1,
    id: idOf(finding.id, revision, auditedAt, type),
    key: finding.id,
    type,
    at: iso(auditedAt),
    rule: finding.rule,
    severity: lastNotifiedAfter(finding, previous, auditedAt).severity,
    cluster,
    karpenter: { version: karpenterVersion },
    finding,
  };
}
