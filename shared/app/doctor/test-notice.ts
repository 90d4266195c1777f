import { idOf } from '../../base/hash.ts';
import { iso } from '../../base/time.ts';
import { type Finding, findingId } from '../../core/findings/finding.ts';
import type { Notice } from '../../core/findings/notice.ts';
import type { Cluster } from '../../core/model/cluster.ts';

const RULE = 'karpwatch-test';

/** A test notice and its resolution, so that a pager's incident closes again. */
export function testNotices(cluster: Cluster, now: number): [Notice, Notice] {
  const at = iso(now);
  const finding: Finding = {
    id: findingId(cluster.id, RULE, at),
    rule: RULE,
    subject: 'delivery',
    severity: 'info',
    confidence: 'confirmed',
    status: 'firing',
    causedBy: null,
    silencedBy: null,
    title: "A test: karpwatch's notices reach you here",
    cause: 'Someone ran karpwatch doctor --test-notice.',
    impact: 'Nothing is wrong.',
    objects: [],
    objectCount: 0,
    evidence: [],
    remedy: [{ text: 'There is nothing to do.', risk: 'safe' }],
    avoid: [],
    references: [],
    firstSeen: at,
    lastSeen: at,
    resolvedAt: null,
    resolution: null,
  };
  const common = {
    schemaVersion: 1,
    key: finding.id,
    at,
    rule: RULE,
    severity: 'info',
    cluster,
    karpenter: { version: null },
  } as const;
  const resolved: Finding = { ...finding, status: 'resolved', resolvedAt: at, resolution: 'withdrawn' };
  return [
    { ...common, id: idOf(finding.id, 'opened'), type: 'opened', finding },
    { ...common, id: idOf(finding.id, 'resolved'), type: 'resolved', finding: resolved },
  ];
}
