/** Turns a decision into its report and into the letters that each destination is owed. Pure, like deciding. */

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
import type { Receiver } from './outbox-item.ts';
import { type OutboxItem, positionOf } from './outbox-item.ts';
import { reportOf } from './report.ts';

/**
 * A DynamoDB transaction holds 100 writes: these, the cluster's record, its history entry and a topic check.
 * Notices past this limit, which are the least severe, wait for the next audit.
 */
const MAX_NOTICES = 97;
const CHECK_TOPIC_EVERY = days(1);
/** The history hears of every change at once, whatever is muted or flapping. */
const HISTORY = 'history';

export interface Outcome {
  report: Report;
  memory: ClusterRecord;
  letters: OutboxItem[];
  /** What was read. Absent for a cluster that has departed. */
  context?: AuditContext;
}

type Mail = Pick<OutboxItem, 'destination' | 'address' | 'content'>;

export function announce(decision: Decision, circumstances: DecisionOptions, receivers: readonly Receiver[]): Outcome {
  const { cluster, trigger, before } = circumstances;
  const { memory, departed = null } = decision;
  const { auditedAt, revision } = memory;
  const mail: Mail[] = [];
  const changes: Report['changes'] = [];

  const findings = memory.findings
    .toSorted((a, b) => mostSevereFirst(a.finding, b.finding))
    .map((tracked): TrackedFinding => {
      const { finding } = tracked;
      const told: TrackedFinding['told'] = {};
      function note(receiver: string, type: NoticeType | undefined): void {
        const heard = tracked.told[receiver];
        const now = type ? lastNotifiedAfter(finding, heard, auditedAt) : heard;
        if (now && type !== 'resolved') told[receiver] = now;
      }

      const change = changeSince(finding, tracked.told[HISTORY]);
      if (change) changes.push({ key: finding.id, type: change });
      note(HISTORY, change);

      for (const receiver of receivers) {
        const { destination, address } = receiver;
        const name = destination === 'slack' ? `slack ${address}` : destination;
        const heard = tracked.told[name];
        const mentions = receiver.route(finding, memory.tags ?? {});
        const occasion = {
          at: auditedAt,
          flapping: tracked.flapping ?? false,
          muted: isMuted(tracked, receiver, circumstances),
          routed: mentions !== undefined,
        };
        const type = mail.length < MAX_NOTICES ? noticeDue(finding, heard, occasion) : undefined;
        note(name, type);
        if (!type) continue;
        const notice = noticeOf(type, tracked, heard, memory);
        const content = { kind: 'notice' as const, notice, mentions: type === 'resolved' ? [] : (mentions ?? []) };
        mail.push({ destination, address, content });
      }
      return { ...tracked, told };
    });

  const topic = receivers.find(({ destination }) => destination === 'cluster-topic');
  const checksTopic = topic && !departed && auditedAt - (before?.topicCheckedAt ?? -Infinity) >= CHECK_TOPIC_EVERY;
  if (checksTopic) mail.push({ destination: 'cluster-topic', address: cluster.id, content: { kind: 'check-topic' } });

  const report = reportOf(decision, circumstances, changes);
  const { entry, ledger } = enterAudit(
    { report, trigger, departed, interval: circumstances.sweepInterval },
    before?.ledger,
  );
  if (entry) mail.push({ destination: 'history', address: cluster.id, content: { kind: 'entry', entry } });

  return {
    report,
    context: decision.context,
    memory: { ...memory, findings, ledger, topicCheckedAt: checksTopic ? auditedAt : before?.topicCheckedAt },
    letters: mail.map((letter, index) => ({
      ...letter,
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
  heard: LastNotified | undefined,
  memory: ClusterRecord,
): Notice {
  const { cluster, revision, auditedAt, karpenterVersion = null } = memory;
  return {
    schemaVersion: 1,
    id: idOf(finding.id, revision, auditedAt, type),
    key: finding.id,
    type,
    at: iso(auditedAt),
    rule: finding.rule,
    severity: lastNotifiedAfter(finding, heard, auditedAt).severity,
    cluster,
    karpenter: { version: karpenterVersion },
    finding,
  };
}
