import { messageOf } from '../errors.ts';
import type { Assessment, Observation } from '../findings/assessment.ts';
import type { Evidence } from '../findings/finding.ts';
import { itemsIfRead, type Read, read, unread } from '../snapshot/read.ts';
import { resourceOf } from '../snapshot/state.ts';
import { clip, oneLine } from '../text.ts';
import { earliest, readableTime } from '../time.ts';
import { selectCluster } from './remedy/commands.ts';
import {
  cannotTell,
  type Fault,
  type Inputs,
  type Need,
  notApplicable,
  type Rule,
  type Scene,
  type Verdict,
} from './rule.ts';
import { firstSeen, lastSeen, type Sighting, stillHolds } from './sightings.ts';

const MOST_OBJECTS = 20;
const MOST_EVIDENCE = 5;
const EVIDENCE_LENGTH = 600;
/** Two restarts give two bursts, far enough apart to span a grace period. A real fault is seen more often. */
const LEAST_ACTIVE_MINUTES = 3;

export const assess = (rules: readonly Rule[], scene: Scene, sightings: readonly Sighting[]): Assessment[] =>
  rules.map((rule) => ({ ...assessSafely(rule, scene, sightings), explainedBy: rule.explainedBy }));

type Outcome = Omit<Assessment, 'explainedBy'>;

function assessSafely(rule: Rule, scene: Scene, sightings: readonly Sighting[]): Outcome {
  const own = sightings.filter((sighting) => sighting.rule === rule.id);
  try {
    return assessRule(rule, scene, own);
  } catch (error) {
    const reason = `the rule failed, which is a bug in karpwatch: ${messageOf(error)}`;
    return { check: { rule: rule.id, outcome: 'unknown', reason }, observations: [] };
  }
}

function assessRule(rule: Rule, scene: Scene, seen: Sighting[]): Outcome {
  const absence = rule.needs.length > 0 ? absenceOfKarpenter(scene) : undefined;
  if (absence) {
    return {
      check: { rule: rule.id, outcome: 'not-applicable', reason: absence },
      observations: [],
      closesAs: 'withdrawn',
    };
  }

  const sightings = seen.filter((sighting) => stillHolds(sighting, rule.quiet, scene.logs));
  const verdict = verdictOf(rule, scene, sightings);
  if (verdict.outcome === 'fail') {
    return {
      ...failed(
        rule,
        verdict.faults.map((fault) => observeInState(rule, fault, scene)),
      ),
      closesAs: 'fixed',
    };
  }

  const undecided = verdict.outcome === 'unknown';
  const suspicions = undecided && sightings.length > 0 ? (rule.suspect?.(sightings, scene) ?? []) : [];
  if (suspicions.length > 0) {
    const unconfirmed = { confidence: 'suspected' as const, evidence: [`Not confirmed: ${verdict.reason}.`] };
    return failed(
      rule,
      suspicions.map((suspicion) => observeInLog(rule, { ...suspicion, ...unconfirmed }, scene)),
    );
  }

  const last = lastSeen(seen);
  const reason =
    last === undefined ? verdict.reason : `${verdict.reason}; the log last showed it at ${readableTime(last)}`;
  return {
    check: { rule: rule.id, outcome: verdict.outcome, reason },
    observations: [],
    closesAs: undecided ? undefined : 'fixed',
  };
}

const failed = (rule: Rule, observations: Observation[]): Outcome => ({
  check: { rule: rule.id, outcome: 'fail', reason: observations.map(({ title }) => title).join('; ') },
  observations,
});

function absenceOfKarpenter({ karpenter: { install }, state }: Scene): string | undefined {
  if (install.ok && install.value) return undefined;
  const pools = itemsIfRead(state.nodePools);
  const autoMode =
    pools.length > 0 && pools.every(({ spec }) => spec.template.spec.nodeClassRef?.group === 'eks.amazonaws.com');
  if (autoMode) return 'EKS Auto Mode runs Karpenter outside the cluster';
  return install.ok ? 'Karpenter is not installed' : undefined;
}

function verdictOf(rule: Rule, scene: Scene, sightings: Sighting[]): Verdict<unknown> {
  const { release } = scene.karpenter;
  const exemption = release && rule.ruledOut?.(release);
  if (exemption) return notApplicable(exemption);

  const inputs: Partial<Record<Need, unknown>> = {};
  for (const need of rule.needs) {
    const input = inputFor(need, scene);
    if (!input.ok) return cannotTell(input.detail);
    inputs[need] = input.value;
  }
  return rule.check({ ...(inputs as Inputs), sightings }, scene);
}

function inputFor(need: Need, scene: Scene): Read<unknown> {
  const { install, release } = scene.karpenter;
  if (need === 'install') return install.ok ? install : inputFor('deployments', scene);
  if (need === 'release') {
    if (install.ok && install.value?.rollingOut)
      return unread('failed', 'two Karpenter images are running side by side');
    return release ? read(release) : unread('failed', "Karpenter's version is unknown");
  }
  const list = scene.state[need];
  if (list.ok) return list;
  const what = scene.state.deployments.ok || scene.state.crds.ok ? resourceOf(need) : 'the cluster';
  return { ...list, detail: `${what} could not be read (${clip(oneLine(list.detail), 200)})` };
}

function observeInState(rule: Rule, fault: Fault<unknown>, scene: Scene): Observation {
  const since = earliest([fault.since, firstSeen(fault.sightings ?? [])]);
  const guessed = scene.karpenter.versionSource === 'version-label' && rule.needs.includes('release');
  const doubted: Fault<unknown> =
    guessed && fault.confidence === 'confirmed'
      ? {
          ...fault,
          confidence: 'suspected',
          evidence: ["Not confirmed: only the chart's label gives Karpenter's version.", ...(fault.evidence ?? [])],
        }
      : fault;
  return { ...describe(rule, doubted, scene), since, until: scene.at, grace: fault.grace ?? rule.grace };
}

function observeInLog(rule: Rule, fault: Fault<unknown>, scene: Scene): Observation {
  const sightings = fault.sightings ?? [];
  const since = firstSeen(sightings);
  const bursts = since !== undefined && sightings.every(({ activeMinutes }) => activeMinutes < LEAST_ACTIVE_MINUTES);
  const grace = rule.grace > 0 && bursts ? Number.POSITIVE_INFINITY : rule.grace;
  return { ...describe(rule, fault, scene), since, until: lastSeen(sightings) ?? scene.at, grace };
}

function describe(rule: Rule, fault: Fault<unknown>, scene: Scene): Omit<Observation, 'since' | 'until' | 'grace'> {
  const { subject, confidence, objects = [], evidence = [], sightings = [] } = fault;
  const words = rule.describe(fault.facts, scene);
  const usesCluster = words.remedy.some(({ command }) => /\b(?:kubectl|helm|flux) /.test(command ?? ''));
  return {
    subject,
    severity: fault.severity ?? rule.severity,
    confidence,
    ...words,
    remedy: usesCluster ? [selectCluster(scene), ...words.remedy] : words.remedy,
    objects: objects.slice(0, MOST_OBJECTS),
    objectCount: objects.length,
    evidence: [
      ...sightings
        .toSorted((a, b) => b.count - a.count)
        .slice(0, MOST_EVIDENCE)
        .map(({ sample, count, link }): Evidence => ({ source: 'log', text: sample, count, link })),
      ...evidence
        .slice(0, MOST_EVIDENCE)
        .map((text): Evidence => ({ source: 'cluster', text: clip(oneLine(text), EVIDENCE_LENGTH) })),
    ],
    references: [...rule.references],
  };
}
