import { iso } from '../../base/time.ts';
import { installOf, type Scene } from '../context/audit-context.ts';
import { gravestFirst } from '../findings/finding.ts';
import type { Report } from '../findings/report.ts';
import { STALE_AFTER } from '../model/log.ts';
import { lockout, resourceOf, unreadKinds } from '../model/state.ts';
import type { Circumstances, Decision } from './decide.ts';

export function reportOf(
  { memory, checks, scene }: Decision,
  { cluster, at, before }: Circumstances,
  changes: Report['changes'],
): Report {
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
    changes,
    checks,
  };
}

function logOf({ logs, at }: Scene): Report['log'] {
  if (!logs.ok) return null;
  const { source, from, to, skipped, trusted } = logs.value;
  return {
    source,
    from: from === undefined ? null : iso(from),
    to: to === undefined ? null : iso(to),
    skipped: skipped ? { from: iso(skipped.from), to: iso(skipped.to), why: skipped.why } : null,
    ...(to !== undefined && at - trusted.to > STALE_AFTER && { staleSince: iso(trusted.to) }),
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
