/** Runs each rule against one scene, and gathers its evidence for the lifecycle. */

import { groupBy } from '../../base/collections.ts';
import { messageOf } from '../../base/errors.ts';
import { clip, listed, oneLine } from '../../base/text.ts';
import { readableTime } from '../../base/time.ts';
import type { OpenFinding, Scene } from '../context/audit-context.ts';
import { presenceOf } from '../context/presence.ts';
import type { Aftermath, Assessment, Observation } from '../findings/assessment.ts';
import { withoutAutoMode } from '../karpenter/auto-mode.ts';
import { lastSeen, type Sighting, stillHolds } from '../matching/log-match.ts';
import { complaintsIn } from '../matching/status-match.ts';
import { type Read, read, unread } from '../model/read.ts';
import { lockout, resourceOf } from '../model/state.ts';
import type { Rulebook } from '../rules/rule-set.ts';
import { observe } from './observation.ts';
import { withOverflow } from './overflow.ts';
import {
  cannotTell,
  fail,
  type Inputs,
  type Material,
  type Need,
  notApplicable,
  type Rule,
  type Verdict,
} from './rule.ts';
import { aftermathOf } from './unobserved.ts';

export interface RuleAssessment extends Assessment {
  /** The log lines that the cluster has disproved. */
  spent: Sighting[];
}

export function assess(
  { rules, listeners, overrides }: Rulebook,
  whole: Scene,
  sightings: readonly Sighting[],
): RuleAssessment[] {
  const presence = presenceOf(whole);
  const scene = { ...whole, state: withoutAutoMode(whole.state) };
  const byRule = <T extends { rule?: string }>(all: readonly T[]): Map<string, T[]> =>
    groupBy(all, ({ rule = '' }) => rule);
  const lines = byRule(sightings);
  const complaints = byRule(complaintsIn(scene.state, listeners, scene.at));
  const findings = byRule(scene.past.open);

  return rules.map((rule): RuleAssessment => {
    const [override, open] = [overrides[rule.id], findings.get(rule.id) ?? []];
    if (override === 'off') return unassessed(rule, open, 'moot', 'it is turned off in the settings');
    if (presence.kind === 'none' && !rule.aboutSight) return unassessed(rule, open, 'moot', presence.reason);
    if (presence.kind === 'no-controller' && !rule.aboutSight && !rule.withoutController)
      return unassessed(rule, open, 'unknown', presence.reason);
    try {
      const material = { sightings: lines.get(rule.id) ?? [], complaints: complaints.get(rule.id) ?? [], open };
      const assessment = assessRule(rule, scene, material);
      if (!override) return assessment;
      const pin = (one: Observation): Observation => ({
        ...one,
        severity: override,
        links: { ...one.links, keepsSeverity: true },
      });
      return { ...assessment, observations: assessment.observations.map(pin) };
    } catch (error) {
      return unassessed(rule, open, 'unknown', `the rule failed, which is a bug in karpwatch: ${messageOf(error)}`);
    }
  });
}

const unassessed = ({ id }: Rule, open: OpenFinding[], kind: 'moot' | 'unknown', reason: string): RuleAssessment => ({
  check: { rule: id, outcome: kind === 'moot' ? 'not-applicable' : 'unknown', reason },
  observations: [],
  aftermaths: new Map(open.map(({ subject }) => [subject, { kind, reason }])),
  spent: [],
});

function assessRule(rule: Rule, scene: Scene, material: Material): RuleAssessment {
  const sightings = material.sightings.filter((sighting) => stillHolds(sighting, rule, scene.logs));
  const verdict = verdictOf(rule, scene, { ...material, sightings });
  const judged =
    verdict.outcome === 'unknown' && !verdict.aftermaths ? withSuspicions(rule, verdict, sightings, scene) : verdict;
  const faults = judged.outcome === 'fail' ? withOverflow(rule, judged.faults, material.open, scene) : [];
  const observations = faults.map((fault) => observe(rule, fault, scene));

  const unobserved = material.open.filter(({ subject }) => !faults.some((fault) => fault.subject === subject));
  const aftermaths = new Map(unobserved.map((one) => [one.subject, aftermathOf(one, rule, verdict, scene)]));
  const lingering = unobserved.filter(({ firing }) => firing).flatMap(({ subject }) => aftermaths.get(subject) ?? []);
  const refutesAll = verdict.outcome === 'pass' || verdict.outcome === 'not-applicable';
  return {
    check: { rule: rule.id, ...checkOf(judged, observations, lingering, material.sightings) },
    observations,
    aftermaths,
    spent: verdict.spent ?? (refutesAll ? sightings : []),
  };
}

/** Where the cluster cannot tell, the log alone may still suggest a fault. */
function withSuspicions(
  rule: Rule,
  verdict: Verdict<unknown> & { reason: string },
  sightings: Sighting[],
  scene: Scene,
): Verdict<unknown> {
  const suspicions = sightings.length > 0 ? (rule.suspect?.(sightings, scene) ?? []) : [];
  const evidence = [`Not confirmed: ${verdict.reason}.`];
  const unconfirmed = { confidence: 'suspected' as const, onlyReported: true, evidence };
  return suspicions.length > 0 ? fail(...suspicions.map((suspicion) => ({ ...suspicion, ...unconfirmed }))) : verdict;
}

/** A check does not pass while one of its findings stays open. */
function checkOf(
  verdict: Verdict<unknown>,
  observations: Observation[],
  lingering: Aftermath[],
  sightings: Sighting[],
): Omit<Assessment['check'], 'rule'> {
  if (verdict.outcome === 'fail') {
    const titles = observations.map(({ title }) => title);
    return { outcome: 'fail', reason: listed(titles, 3) };
  }
  const [harm, unknown] = ['harm', 'unknown'].map((wanted) => lingering.find(({ kind }) => kind === wanted));
  if (harm) return { outcome: 'fail', reason: harm.reason };
  if (unknown && verdict.outcome === 'pass') return { outcome: 'unknown', reason: unknown.reason };
  const last = lastSeen(sightings);
  const when = last === undefined ? '' : `; the log last showed it at ${readableTime(last)}`;
  return { outcome: verdict.outcome, reason: verdict.reason + when };
}

function verdictOf(rule: Rule, scene: Scene, material: Material): Verdict<unknown> {
  const { release } = scene.karpenter;
  const exemption = release && rule.ruledOut?.(release);
  if (exemption) return notApplicable(exemption);

  const inputs: Partial<Record<Need, unknown>> = {};
  for (const need of rule.needs) {
    const input = inputFor(need, scene);
    if (!input.ok) return cannotTell(input.detail);
    inputs[need] = input.value;
  }
  return rule.check({ ...(inputs as Inputs), ...material }, scene);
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
