/** Writes the history of an invented fleet, as a deployment would have: real reports, moved to other times. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { run } from '../../../cli/program.ts';
import { folderStore } from '../../../shared/app/history/storage/folder.ts';
import { localSigner } from '../../../shared/app/history/storage/local-signer.ts';
import { keyAt, link } from '../../../shared/app/history/storage/record.ts';
import { lastSealed, seal } from '../../../shared/app/history/write/seal.ts';
import { days, hours, iso } from '../../../shared/base/time.ts';
import { findingId } from '../../../shared/core/findings/finding.ts';
import { enterAudit } from '../../../shared/core/history/audit-entry.ts';
import { FLEET_CHAIN } from '../../../shared/core/history/entry.ts';
import { namedCluster } from '../../../shared/core/model/cluster.ts';

const START = Date.parse('2026-10-01T00:00:00Z');
const TEAMS = ['payments', 'search', 'analytics', 'storefront', 'batch', 'identity', 'media', 'platform'];
const REGIONS = ['eu-west-1', 'us-east-1', 'ap-southeast-2'];
const VERSIONS = ['1.0.8', '1.6.3', '1.8.2', '1.13.0', '1.14.1'];

async function reportOn(name) {
  let json = '';
  const files = ['--snapshot', `examples/fleet/${name}/cluster.yaml`, '--logs', `examples/fleet/${name}/karpenter.log`];
  await run(['audit', ...files, '--format', 'json'], { out: (text) => (json += text), err: console.error });
  return { ...JSON.parse(json), unread: [] };
}

/** Each cluster is audited every hour. `trouble` is the chance that something begins to go wrong in one of them. */
export async function generateHistory(store, { clusters: size, hours: length, trouble = 0.004 }) {
  const [healthy, ...faults] = await Promise.all(['storefront', 'payments', 'batch', 'analytics'].map(reportOn));
  const [objectStore, signer, claims] = [folderStore(join(store, 'history')), await localSigner(store), new Map()];
  let seed = 5;
  const random = () => {
    seed = (seed * 48271) % 2147483647;
    return seed / 2147483647;
  };
  const pick = (options) => options[Math.floor(random() * options.length)];

  function enter(chain, entry) {
    const { line, head } = link(chain, entry, claims.get(chain)?.head, Date.parse(entry.at));
    const path = join(store, keyAt(chain, head));
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, line);
    claims.set(chain, { head, writing: false });
  }

  function begin(one, at) {
    const kind = pick(['blind', 'missed', 'fault', 'fault', 'fault']);
    const report = pick(faults);
    const findings = report.findings.map((finding) => ({
      ...finding,
      id: findingId(one.cluster.id, finding.rule, finding.subject),
      firstSeen: iso(at),
    }));
    one.spell = { kind, checks: report.checks, findings, endsAt: at + hours(2 + Math.floor(random() ** 3 * 70)) };
    if (kind !== 'fault' || random() > 0.1) return;
    const [author, reason] = ['arn:aws:iam::111122223333:user/on-call', 'The fix waits for the change window'];
    const [match, id] = [{ cluster: one.cluster.name, rule: findings[0].rule }, findings[0].id.slice(0, 8)];
    const silence = { id, match, author, reason, createdAt: iso(at), endsAt: iso(at + days(2)), ownerTopic: false };
    findings[0].silencedBy = id;
    enter(FLEET_CHAIN, { type: 'silence', at: iso(at), action: 'added', author, reason, silence });
  }

  function auditOf(one, at) {
    const { kind, checks, findings, endsAt } = one.spell ?? {};
    const karpenter = { ...healthy.karpenter, version: VERSIONS[one.version] };
    const report = { ...healthy, at: iso(at), cluster: one.cluster, karpenter };
    if (at >= endsAt) one.spell = undefined;
    if (kind === 'blind')
      return { ...report, unread: [{ source: 'cluster', reason: 'unreachable', detail: 'no answer' }] };
    if (kind !== 'fault') return kind === 'missed' ? undefined : report;
    const fixed = { status: 'resolved', resolvedAt: iso(at), resolution: 'fixed' };
    return at < endsAt
      ? { ...report, checks, findings }
      : { ...report, findings: findings.map((old) => ({ ...old, ...fixed })) };
  }

  const fleet = Array.from({ length: size }, (_, index) => {
    const name = TEAMS[index % TEAMS.length] + (index < TEAMS.length ? '' : `-${Math.floor(index / TEAMS.length)}`);
    const arn = `arn:aws:eks:${pick(REGIONS)}:${pick(['111122223333', '444455556666'])}:cluster/${name}`;
    return { cluster: namedCluster(arn), version: Math.floor(random() * 4) };
  });
  let sealed = await lastSealed(objectStore, signer.publicKey);
  for (let at = START; at < START + hours(length); at += hours(1)) {
    for (const one of fleet) {
      if (!one.spell && random() < trouble) begin(one, at);
      if (one.version < VERSIONS.length - 1 && random() < trouble / 8) one.version++;
      const report = auditOf(one, at);
      if (!report) continue;
      const audited = { report, trigger: { type: 'schedule', detail: null }, departed: null, interval: hours(1) };
      const { entry, auditLog } = enterAudit(audited, one.auditLog);
      one.auditLog = auditLog;
      enter(one.cluster.id, entry);
    }
    await seal(
      sealed,
      { claims, at },
      { objectStore, signer, clock: { now: () => at }, deadline: Infinity, maxPartial: 0 },
    );
    sealed = await lastSealed(objectStore, signer.publicKey);
  }
  return [...claims.values()].reduce((sum, { head }) => sum + head.sequence, 0);
}
