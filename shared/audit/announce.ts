/** Turns a decision into its report and into the letters that each destination is owed. Pure, like deciding. */
import { idOf } from '../digest.ts';
import { type Finding, gravestFirst } from '../findings/finding.ts';
import type { Tracked } from '../findings/lifecycle.ts';
import { afterNotice, type Notice, type NoticeType, noticeDue } from '../findings/notice.ts';
import type { Report } from '../findings/report.ts';
import { nextRecord } from '../history/record.ts';
import { installOf, type Scene } from '../rules/rule.ts';
import { lockout, resourceOf, unreadKinds } from '../snapshot/state.ts';
import type { Destination, Letter, Memory } from '../store/store.ts';
import { iso } from '../time.ts';
import type { Circumstances, Decision } from './decide.ts';

/** A DynamoDB transaction holds 100 items. The mildest findings beyond this wait for the next audit. */
const MOST_LETTERS = 90;

export interface Outcome {
  report: Report;
  memory: Memory;
  letters: Letter[];
}

interface Due {
  destination: Destination;
  type: NoticeType;
  finding: Finding;
}

export function announce(
  decision: Decision,
  circumstances: Circumstances,
  destinations: readonly Destination[],
): Outcome {
  const { cluster, at, trigger, before } = circumstances;
  const { revision } = decision.memory;
  let room = MOST_LETTERS;
  const tellings = decision.memory.findings
    .toSorted((a, b) => gravestFirst(a.finding, b.finding))
    .map((tracked) => {
      const telling = tell(tracked, destinations);
      room -= telling.due.filter(({ destination }) => destination !== 'history').length;
      return room >= 0 ? telling : { tracked, due: [] };
    });
  const due = tellings.flatMap((telling) => telling.due);

  const report = reportOf(
    decision,
    circumstances,
    due.filter(({ destination }) => destination === 'history'),
  );
  const record = nextRecord(report, trigger, before?.history);
  const noticeOf = ({ type, finding }: Due): Notice => ({
    schemaVersion: 1,
    id: idOf(finding.id, revision, at, type),
    key: finding.id,
    type,
    at: iso(at),
    cluster,
    karpenter: { version: report.karpenter.version },
    finding,
  });

  const mail: Pick<Letter, 'destination' | 'body'>[] = [
    ...(!before && destinations.includes('cluster-topic')
      ? [{ destination: 'cluster-topic' as const, body: null }]
      : []),
    ...due
      .filter(({ destination }) => destination !== 'history')
      .map((one) => ({ destination: one.destination, body: JSON.stringify(noticeOf(one)) })),
    ...(record ? [{ destination: 'history' as const, body: record.line }] : []),
  ];
  const positionOf = (index: number): string =>
    `${String(revision).padStart(10, '0')}.${String(index).padStart(3, '0')}`;
  return {
    report,
    memory: {
      ...decision.memory,
      findings: tellings.map(({ tracked }) => tracked),
      history: record?.head ?? before?.history,
    },
    letters: mail.map((letter, index) => ({ clusterId: cluster.id, position: positionOf(index), ...letter })),
  };
}

/** Each destination has its own memory, so one that is added later still hears of what is open. */
function tell(tracked: Tracked, destinations: readonly Destination[]): { tracked: Tracked; due: Due[] } {
  const { finding } = tracked;
  const told: Tracked['told'] = {};
  const due: Due[] = [];
  for (const destination of destinations) {
    const heard = tracked.told[destination];
    const type = noticeDue(finding, heard);
    if (type) due.push({ destination, type, finding });
    const now = type ? afterNotice(finding, heard) : heard;
    if (now) told[destination] = now;
  }
  return { tracked: { ...tracked, told }, due };
}

function reportOf({ memory, checks, scene }: Decision, { cluster, at, before }: Circumstances, changes: Due[]): Report {
  const closedBefore = new Set(
    before?.findings.filter(({ finding }) => finding.resolvedAt).map(({ finding }) => finding.id),
  );
  const install = scene && installOf(scene);
  return {
    schemaVersion: 1,
    at: iso(at),
    cluster,
    karpenter: {
      version: scene?.karpenter.release?.version ?? null,
      versionSource: scene?.karpenter.versionSource ?? null,
      namespace: install?.namespace ?? null,
      deployment: install?.deployment ?? null,
    },
    kubernetes: { version: scene?.state.kubernetesVersion ?? null },
    log: scene ? logOf(scene) : null,
    unread: scene ? unreadIn(scene) : [],
    findings: memory.findings
      .map(({ finding }) => finding)
      .filter(({ id, resolvedAt }) => !resolvedAt || !closedBefore.has(id))
      .sort(gravestFirst),
    changes: changes.map(({ type, finding }) => ({ key: finding.id, type })),
    checks,
  };
}

function logOf({ logs }: Scene): Report['log'] {
  if (!logs.ok) return null;
  const { source, from, to, skipped } = logs.value;
  return {
    source,
    from: from === undefined ? null : iso(from),
    to: to === undefined ? null : iso(to),
    skipped: skipped ? { from: iso(skipped.from), to: iso(skipped.to), why: skipped.why } : null,
  };
}

function unreadIn({ state, logs }: Scene): Report['unread'] {
  const everything = lockout(state);
  const lists = everything
    ? [{ ...everything, source: 'cluster' }]
    : unreadKinds(state).map((list) => ({
        ...list,
        source: list.kind === 'pendingPods' ? 'pending pods' : resourceOf(list.kind),
      }));
  return [...lists, ...(logs.ok ? [] : [{ ...logs, source: 'log' }])].map(({ source, reason, detail }) => ({
    source,
    reason,
    detail,
  }));
}
