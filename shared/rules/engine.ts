import { messageOf } from '../errors.ts';
import type { Assessment } from '../findings/assessment.ts';
import type { Check } from '../findings/finding.ts';
import { isAutoModeOnly, withoutAutoMode } from '../karpenter/auto-mode.ts';
import { type Read, read, unread } from '../snapshot/read.ts';
import { lockout, resourceOf } from '../snapshot/state.ts';
import { clip, listed, oneLine } from '../text.ts';
import { readableTime } from '../time.ts';
import { type Complaint, complaintsIn } from './complaints.ts';
import { observe } from './observation.ts';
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
import type { Rulebook } from './rulebook.ts';
import { lastSeen, type Sighting, stillHolds } from './sightings.ts';

export function assess(
  { rules, listeners, overrides }: Rulebook,
  whole: Scene,
  sightings: readonly Sighting[],
): Assessment[] {
  const absence = absenceOfKarpenter(whole);
  const scene = { ...whole, state: withoutAutoMode(whole.state) };
  const complaints = complaintsIn(scene.state, listeners, scene.at);
  return rules.map((rule): Assessment => {
    const override = overrides[rule.id];
    if (override === 'off') return withdrawn(rule, 'it is turned off in the settings');
    if (absence && !rule.aboutSight) return withdrawn(rule, absence);
    const own = <T extends { rule?: string }>(all: readonly T[]): T[] => all.filter((one) => one.rule === rule.id);
    try {
      const assessment = assessRule(rule, scene, own(sightings), own(complaints));
      if (!override) return assessment;
      return { ...assessment, observations: assessment.observations.map((one) => ({ ...one, severity: override })) };
    } catch (error) {
      return nothingSeen(rule, 'unknown', `the rule failed, which is a bug in karpwatch: ${messageOf(error)}`);
    }
  });
}

const nothingSeen = ({ id }: Rule, outcome: Check['outcome'], reason: string): Assessment => ({
  check: { rule: id, outcome, reason },
  observations: [],
});

const withdrawn = (rule: Rule, reason: string): Assessment => ({
  ...nothingSeen(rule, 'not-applicable', reason),
  closesAs: 'withdrawn',
});

function failed(rule: Rule, faults: Fault<unknown>[], scene: Scene): Assessment {
  const observations = faults.map((fault) => observe(rule, fault, scene));
  return {
    check: {
      rule: rule.id,
      outcome: 'fail',
      reason: listed(
        observations.map(({ title }) => title),
        3,
      ),
    },
    observations,
  };
}

function assessRule(rule: Rule, scene: Scene, seen: Sighting[], complaints: Complaint[]): Assessment {
  const sightings = seen.filter((sighting) => stillHolds(sighting, rule.quiet, scene.logs));
  const verdict = verdictOf(rule, scene, sightings, complaints);
  const closing = verdict.sawOnly === 'log' ? { closesSuspicions: scene.logs.ok } : { closesAs: 'fixed' as const };
  if (verdict.outcome === 'fail') return { ...failed(rule, verdict.faults, scene), ...closing };

  const undecided = verdict.outcome === 'unknown';
  const suspicions = undecided && sightings.length > 0 ? (rule.suspect?.(sightings, scene) ?? []) : [];
  if (suspicions.length > 0) {
    const unconfirmed = {
      confidence: 'suspected' as const,
      timedByLog: true,
      evidence: [`Not confirmed: ${verdict.reason}.`],
    };
    return failed(
      rule,
      suspicions.map((suspicion) => ({ ...suspicion, ...unconfirmed })),
      scene,
    );
  }

  const last = lastSeen(seen);
  const reason =
    last === undefined ? verdict.reason : `${verdict.reason}; the log last showed it at ${readableTime(last)}`;
  const assessment = nothingSeen(rule, verdict.outcome, reason);
  if (undecided && !verdict.sawOnly) return assessment;
  return { ...assessment, ...closing, refutesLog: !undecided && sightings.length > 0 };
}

export function absenceOfKarpenter({ karpenter: { install }, state }: Scene): string | undefined {
  if (install.ok && install.value) return undefined;
  if (isAutoModeOnly(state)) return 'EKS Auto Mode runs Karpenter outside the cluster';
  return install.ok ? 'Karpenter is not installed' : undefined;
}

function verdictOf(rule: Rule, scene: Scene, sightings: Sighting[], complaints: Complaint[]): Verdict<unknown> {
  const { release } = scene.karpenter;
  const exemption = release && rule.ruledOut?.(release);
  if (exemption) return notApplicable(exemption);

  const inputs: Partial<Record<Need, unknown>> = {};
  for (const need of rule.needs) {
    const input = inputFor(need, scene);
    if (!input.ok) return cannotTell(input.detail);
    inputs[need] = input.value;
  }
  return rule.check({ ...(inputs as Inputs), sightings, complaints }, scene);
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
  if (lockout(scene.state)) return { ...list, detail: 'the cluster was not read' };
  return { ...list, detail: `${resourceOf(need)} could not be read (${clip(oneLine(list.detail), 200)})` };
}
