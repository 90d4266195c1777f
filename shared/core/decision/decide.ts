/** The middle of the pipeline: from what was read and what was known to what is now known. No I/O, and no clock. */

import type { Source } from '../../app/audit/source.ts';
import { hours } from '../../base/time.ts';
import type { OpenFinding, Scene } from '../context/audit-context.ts';
import { assess } from '../engine/engine.ts';
import type { Check } from '../findings/finding.ts';
import { advance, closeAll, type Tracked, wasShownByState } from '../findings/lifecycle.ts';
import type { Silence } from '../findings/silence.ts';
import type { Trigger } from '../history/entry.ts';
import { findKarpenter } from '../karpenter/install.ts';
import type { Tally } from '../matching/aggregator.ts';
import { type Sighting, stillHolds } from '../matching/log-match.ts';
import type { Cluster } from '../model/cluster.ts';
import { lockout } from '../model/state.ts';
import { readiness, type Target } from '../preflight/readiness.ts';
import type { Rulebook } from '../rules/rule-set.ts';
import type { Departure, Reading } from './audit-input.ts';
import type { Memory } from './cluster-record.ts';

/** EKS sends no event when an upgrade ends or fails. One that has not arrived by now has failed. */
const LONGEST_UPGRADE = hours(3);

export interface Decision {
  /** Without what announcing adds to it: who has been told, and the newest history record. */
  memory: Memory;
  checks: Check[];
  /** Absent for a cluster that has departed. */
  scene?: Scene;
  departed?: Departure['departed'];
}

export interface Circumstances extends Pick<Source, 'cluster' | 'origin'> {
  at: number;
  rulebook: Rulebook;
  trigger: Trigger;
  before: Memory | undefined;
  remembers: boolean;
  /** How often the cluster is audited, if on a schedule. */
  sweepInterval?: number;
  /** The version that the triggering event is taking Kubernetes to. */
  upgradingTo?: string;
  /** The fleet's target. */
  target?: Target;
  /** Those in force for this cluster. */
  silences: Silence[];
}

/** A cluster of which nothing is known, save what orders its audits and routes its notices. */
function blank(cluster: Cluster, at: number, before: Memory | undefined, findings: Tracked[]): Memory {
  return {
    revision: (before?.revision ?? 0) + 1,
    cluster,
    auditedAt: Math.max(at, before?.auditedAt ?? at),
    reachedCluster: false,
    missedSweeps: 0,
    findings,
    sightings: [],
    refutedAt: {},
    tags: before?.tags,
  };
}

export function decideDeparture({ departed }: Departure, { cluster, at, before }: Circumstances): Decision {
  const findings = closeAll(before?.findings ?? [], departed, at);
  return { memory: { ...blank(cluster, at, before, findings), departed: true }, checks: [], departed };
}

export function decide(reading: Reading, tally: Tally, circumstances: Circumstances): Decision {
  const { cluster, origin, at, rulebook, trigger, before, remembers, silences } = circumstances;
  const { state, logs } = reading;
  const known = before ?? blank(cluster, at, undefined, []);

  tally.recall(known.sightings, logs.ok && logs.value.incremental);
  const sightings = tally.sightings.filter(
    ({ rule, last }) => last === undefined || last > (known.refutedAt[rule] ?? 0),
  );
  const loggedCommit = tally.commit ?? (origin.type === 'eks' ? known.loggedCommit : undefined);

  const reached = origin.type !== 'files' && !lockout(state);
  // A burst of events is not three sweeps.
  const sweeps = trigger.type === 'schedule' || trigger.type === 'command-line' ? 1 : 0;
  const missedSweeps = reached || origin.type === 'files' ? 0 : known.missedSweeps + sweeps;
  const signatures = signaturesAsOf(circumstances);
  const upgrade = upgradeUnderWay(reading, circumstances);
  const scene: Scene = {
    cluster,
    origin,
    at,
    state,
    logs,
    karpenter: findKarpenter(state, loggedCommit),
    kubernetesTarget: upgrade?.to,
    past: {
      reachedCluster: known.reachedCluster,
      heardController: known.cursor?.heardAt !== undefined,
      missedSweeps,
      open: known.findings.filter(({ finding }) => !finding.resolvedAt).map(asOpen),
      signaturesChangedAt: signatures?.changedAt,
    },
  };

  const assessments = assess(rulebook, scene, sightings);
  const checks = assessments.map(({ check }) => check);
  const spent = new Set(assessments.flatMap((assessment) => assessment.spent));
  const refuted = assessments
    .filter((one) => one.spent.length > 0 && one.check.outcome !== 'fail')
    .map(({ check }) => check.rule);
  const listeners = new Map(rulebook.listeners.map((listener) => [listener.id, listener]));
  const worthKeeping = (sighting: Sighting): boolean =>
    sighting.last !== undefined &&
    !spent.has(sighting) &&
    stillHolds(sighting, listeners.get(sighting.rule) ?? { quiet: 0 }, logs);

  const findings = advance(known.findings, assessments, { clusterId: cluster.id, at, remembers, silences });
  const memory: Memory = {
    ...blank(cluster, at, before, findings),
    sweepInterval: circumstances.sweepInterval,
    upgrade,
    readiness: circumstances.target && readiness(scene, rulebook, circumstances.target),
    tags: reading.tags ?? known.tags,
    karpenterVersion: scene.karpenter.release?.version,
    kubernetesVersion: state.kubernetesVersion ?? undefined,
    route: reading.route ?? known.route,
    createdAt: reading.createdAt ?? known.createdAt,
    reachedCluster: known.reachedCluster || reached,
    missedSweeps,
    sightings: sightings.filter(worthKeeping),
    refutedAt: {
      ...known.refutedAt,
      ...Object.fromEntries(refuted.map((rule) => [rule, Math.max(at, known.refutedAt[rule] ?? at)])),
    },
    signatures,
    cursor: reading.cursor ?? known.cursor,
    loggedCommit,
  };
  return { memory, checks, scene };
}

/** A finding with no trace of its own is looked for where its objects are. */
function asOpen(tracked: Tracked): OpenFinding {
  const { rule, subject, status, evidence, objects, lastSeen } = tracked.finding;
  function named(wanted: string): string[] | undefined {
    const names = objects.filter(({ kind }) => kind === wanted).map(({ name }) => name);
    return names.length > 0 ? names : undefined;
  }
  const clues = { nodePool: named('NodePool'), nodeClass: named('EC2NodeClass') };
  return {
    rule,
    subject,
    firing: status === 'firing',
    shownByState: wasShownByState(tracked),
    logged: evidence.some(({ source }) => source === 'log'),
    trace: tracked.trace ?? { clues, last: Date.parse(lastSeen) },
  };
}

function signaturesAsOf({ rulebook: { signaturesId: id }, before, at }: Circumstances): Memory['signatures'] {
  if (!before?.signatures) return { id };
  return before.signatures.id === id ? before.signatures : { id, changedAt: at };
}

function upgradeUnderWay({ state }: Reading, { upgradingTo, before, at }: Circumstances): Memory['upgrade'] {
  const upgrade = upgradingTo ? { to: upgradingTo, since: at } : before?.upgrade;
  if (!upgrade || at - upgrade.since > LONGEST_UPGRADE) return undefined;
  return `${state.kubernetesVersion}.`.startsWith(`${upgrade.to}.`) ? undefined : upgrade;
}
