/** Gives a rule's fault its words, evidence and age. */

import { redact } from '../../base/redact.ts';
import { clip, oneLine } from '../../base/text.ts';
import { earliest } from '../../base/time.ts';
import type { Scene } from '../context/audit-context.ts';
import type { Observation } from '../findings/assessment.ts';
import type { Evidence, Words } from '../findings/finding.ts';
import { activeMinutes, firstSeen, lastSeen } from '../matching/log-match.ts';
import { inCluster } from '../remedies/commands.ts';
import type { Fault, Rule } from './rule.ts';

const MOST_OBJECTS = 20;
/** A fault that touches more objects than this is taken to touch the whole install. */
const MOST_SCOPE = 200;
const MOST_EVIDENCE = 5;
const EVIDENCE_LENGTH = 600;
/** Two restarts give two bursts, far enough apart to span a grace period. A real fault is seen more often. */
const LEAST_ACTIVE_MINUTES = 3;

export function wordsFor<Facts>(rule: Rule<Facts>, facts: Facts, scene: Scene): Words {
  const described = { ...rule.describe(facts, scene), ...foreseen(rule, facts, scene) };
  // A title may start with `a NodePool`, where no name is known.
  const words = { ...described, title: described.title.replace(/^an? /, (article) => `A${article.slice(1)}`) };
  return { ...words, remedy: inCluster(scene, words.remedy) };
}

function foreseen<Facts>(rule: Rule<Facts>, facts: Facts, { today, karpenter }: Scene): Partial<Words> {
  const from = today?.karpenter.release?.version;
  if (!today || !from) return {};
  const { remedy } = rule.describe(facts, today);
  return { remedy, ...rule.foresee?.(facts, { today, from, to: karpenter.release?.version ?? from, remedy }) };
}

export function observe(rule: Rule, given: Fault<unknown>, scene: Scene): Observation {
  const fault = doubted(rule, given, scene);
  const { subject, confidence, objects = [], evidence = [], sightings = [] } = fault;
  const { scope = objects.map(({ kind, name }) => `${kind}/${name}`), ...links } = fault.links ?? {};
  const words = wordsFor(rule, fault.facts, scene);
  return {
    kind: fault.onlyReported ? 'report' : 'harm',
    subject,
    severity: fault.severity ?? rule.severity,
    confidence,
    ...words,
    title: fault.alsoFor ? `${words.title} (and ${fault.alsoFor} more like it)` : words.title,
    objects: objects.slice(0, MOST_OBJECTS),
    objectCount: objects.length,
    evidence: [
      ...sightings
        .toSorted((a, b) => b.count - a.count || (a.sample < b.sample ? -1 : 1))
        .slice(0, MOST_EVIDENCE)
        .map(({ sample, count, link }): Evidence => ({ source: 'log', text: sample, count, link })),
      ...evidence
        .slice(0, MOST_EVIDENCE)
        .map((text): Evidence => ({ source: 'cluster', text: clip(oneLine(redact(text)), EVIDENCE_LENGTH) })),
    ],
    references: [...rule.references],
    links: {
      explainedBy: [...rule.explainedBy],
      explains: true,
      scope: scope.length > MOST_SCOPE ? [] : scope,
      ...links,
    },
    trace: fault.trace,
    ...ageOf(rule, fault, scene),
  };
}

function doubted(rule: Rule, fault: Fault<unknown>, { karpenter }: Scene): Fault<unknown> {
  const guessed = karpenter.versionSource === 'version-label' && rule.needs.includes('release');
  if (!guessed || fault.confidence !== 'confirmed') return fault;
  const evidence = ["Not confirmed: only the chart's label gives Karpenter's version.", ...(fault.evidence ?? [])];
  return { ...fault, confidence: 'suspected', evidence };
}

export function ageOf(
  rule: Rule,
  fault: Fault<unknown>,
  { at }: Scene,
): Pick<Observation, 'since' | 'until' | 'grace'> {
  const { sightings = [], onlyReported } = fault;
  const since = earliest([fault.since, firstSeen(sightings)]);
  if (!onlyReported) return { since, until: at, grace: fault.grace ?? rule.grace };
  const bursts = rule.grace > 0 && since !== undefined && activeMinutes(sightings) < LEAST_ACTIVE_MINUTES;
  return {
    since,
    until: fault.until ?? lastSeen(sightings) ?? at,
    grace: fault.grace ?? (bursts ? Number.POSITIVE_INFINITY : rule.grace),
  };
}
