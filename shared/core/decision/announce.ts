/** Turns a decision into its report and into the letters that each destination is owed. Pure, like deciding. */

import { idOf } from '../../base/hash.ts';
import { days, iso } from '../../base/time.ts';
import type { Scene } from '../context/audit-context.ts';
import { gravestFirst } from '../findings/finding.ts';
import type { Tracked } from '../findings/lifecycle.ts';
import { changeSince, type Notice, type NoticeType, noticeDue, type Told, worstTold } from '../findings/notice.ts';
import type { Report } from '../findings/report.ts';
import { selectsFinding } from '../findings/silence.ts';
import { enterAudit } from '../history/audit-entry.ts';
import type { Memory } from './cluster-record.ts';
import type { Circumstances, Decision } from './decide.ts';
import type { Audience } from './outbox-item.ts';
import { type Letter, positionOf } from './outbox-item.ts';
import { reportOf } from './report.ts';

/**
 * A DynamoDB transaction holds 100 writes: these, the cluster's record, its history entry and a topic check.
 * Notices past this limit, which are the least severe, wait for the next audit.
 */
const MOST_NOTICES = 97;
const CHECK_TOPIC_EVERY = days(1);
/** The history hears of every change at once, whatever is muted or flapping. */
const HISTORY = 'history';

export interface Outcome {
  report: Report;
  memory: Memory;
  letters: Letter[];
  /** What was read. Absent for a cluster that has departed. */
  scene?: Scene;
}

type Mail = Pick<Letter, 'destination' | 'address' | 'content'>;

export function announce(decision: Decision, circumstances: Circumstances, audiences: readonly Audience[]): Outcome {
  const { cluster, trigger, before } = circumstances;
  const { memory, departed = null } = decision;
  const { auditedAt, revision } = memory;
  const mail: Mail[] = [];
  const changes: Report['changes'] = [];

  const findings = memory.findings
    .toSorted((a, b) => gravestFirst(a.finding, b.finding))
    .map((tracked): Tracked => {
      const { finding } = tracked;
      const told: Tracked['told'] = {};
      function note(audience: string, type: NoticeType | undefined): void {
        const heard = tracked.told[audience];
        const now = type ? worstTold(finding, heard, auditedAt) : heard;
        if (now && type !== 'resolved') told[audience] = now;
      }

      const change = changeSince(finding, tracked.told[HISTORY]);
      if (change) changes.push({ key: finding.id, type: change });
      note(HISTORY, change);

      for (const audience of audiences) {
        const { destination, address } = audience;
        const name = destination === 'slack' ? `slack ${address}` : destination;
        const heard = tracked.told[name];
        const mentions = audience.route(finding, memory.tags ?? {});
        const occasion = {
          at: auditedAt,
          flapping: tracked.flapping ?? false,
          muted: isMuted(tracked, audience, circumstances),
          routed: mentions !== undefined,
        };
        const type = mail.length < MOST_NOTICES ? noticeDue(finding, heard, occasion) : undefined;
        note(name, type);
        if (!type) continue;
        const notice = noticeOf(type, tracked, heard, memory);
        const content = { kind: 'notice' as const, notice, mentions: type === 'resolved' ? [] : (mentions ?? []) };
        mail.push({ destination, address, content });
      }
      return { ...tracked, told };
    });

  const topic = audiences.find(({ destination }) => destination === 'cluster-topic');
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
    scene: decision.scene,
    memory: { ...memory, findings, ledger, topicCheckedAt: checksTopic ? auditedAt : before?.topicCheckedAt },
    letters: mail.map((letter, index) => ({
      ...letter,
      position: positionOf(auditedAt, cluster.id, revision, index),
      queuedAt: auditedAt,
    })),
  };
}

const isMuted = ({ finding }: Tracked, { destination }: Audience, { silences }: Circumstances): boolean =>
  silences.some(
    ({ match, ownerTopic }) => selectsFinding(match, finding) && (ownerTopic || destination !== 'cluster-topic'),
  );

function noticeOf(type: NoticeType, { finding }: Tracked, heard: Told | undefined, memory: Memory): Notice {
  const { cluster, revision, auditedAt, karpenterVersion = null } = memory;
  return {
    schemaVersion: 1,
    id: idOf(finding.id, revision, auditedAt, type),
    key: finding.id,
    type,
    at: iso(auditedAt),
    rule: finding.rule,
    severity: worstTold(finding, heard, auditedAt).severity,
    cluster,
    karpenter: { version: karpenterVersion },
    finding,
  };
}
