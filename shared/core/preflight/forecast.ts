/** Runs the audit's rules on the cluster as an upgrade would leave it. */

import { type AuditContext, installOf } from '../context/audit-context.ts';
import { assess } from '../engine/engine.ts';
import type { RuleSet } from '../engine/rule.ts';
import { firstAccepting, lineOf, minorOf, supportedRange, within } from '../karpenter/releases.ts';
import { type Kind, resourceOf } from '../model/state.ts';
import { stopsBetween, type Versions } from './path.ts';
import { afterUpgrade, crdChartDefault, withImageKept, withRelease } from './projection.ts';
import { type Answer, joined, unanswered } from './report.ts';
import { crdsFollow, crdsSurelyStay, hasCrdChart, imagePin, type Today } from './today.ts';

interface Question {
  rule: string;
  context: AuditContext;
  /** False if this step does not cause the fault, or the fault is a guess. It is then a warning. */
  blocks: boolean;
  /** For a rule that normally also reads the log: the list that it needs here. */
  requires?: Kind;
}

export const FORECAST_RULES = [
  'webhook-stale-admission',
  'conversion-panic',
  'webhook-service-missing',
  'nodeclassref-incomplete',
  'conversion-misconfigured',
  'crd-stored-version',
  'managed-fields-stale',
  'kubelet-compat-annotation',
  'crd-missing',
  'version-skew',
  'k8s-version-incompatible',
] as const;

function questionsAbout(today: Today, version: string): Question[] {
  const from = today.karpenter.release.version;
  const context = afterUpgrade(today, version);
  const beforeV1Only = within(from, '<1.1.0');
  // The newest patch of 1.0 is part of the remedy for objects that have already lost their group.
  const leavesLine = beforeV1Only && lineOf(from) !== lineOf(version);
  const pin = imagePin(today);
  const questions: (Question | false | undefined)[] = [
    { rule: 'webhook-stale-admission', context, blocks: beforeV1Only },
    { rule: 'conversion-panic', context, blocks: true },
    within(version, '0.33 - 1.0') && { rule: 'webhook-service-missing', context, blocks: true },
    within(version, '0.33 - 1.0') &&
      hasCrdChart(today) && {
        rule: 'webhook-service-missing',
        context: afterUpgrade(today, version, crdChartDefault(today)),
        blocks: false,
      },
    { rule: 'nodeclassref-incomplete', context, blocks: leavesLine },
    within(version, '1.0.x') && { rule: 'conversion-misconfigured', context, blocks: leavesLine },
    within(version, '>=1.1.0') && { rule: 'crd-stored-version', context, blocks: true, requires: 'crds' },
    within(version, '>=1.1.0') && { rule: 'managed-fields-stale', context, blocks: beforeV1Only },
    { rule: 'kubelet-compat-annotation', context, blocks: within(from, '<1.6.0') },
    !crdsFollow(today) && {
      rule: 'crd-missing',
      context: withRelease(today, version),
      blocks: crdsSurelyStay(today),
      requires: 'crds',
    },
    (pin || !today.karpenter.install.ok) && {
      rule: 'version-skew',
      context: withImageKept(today, version),
      blocks: pin !== 'set-by-hand',
    },
  ];
  return questions.filter((question) => typeof question === 'object');
}

export function forecast(today: Today, ruleSet: RuleSet, version: string): Answer {
  const answers = questionsAbout(today, version).map((question) => ask(question, ruleSet));
  const mustConvert = within(today.karpenter.release.version, '<1.0.0') && within(version, '>=1.0.0');
  if (mustConvert && installOf(today)?.webhooks === 'unknown')
    answers.push(unanswered('nodeclassref-incomplete', 'DISABLE_WEBHOOK is set from a ConfigMap or Secret', true));
  return joined(answers);
}

/** Checks that the two target versions are compatible. A version with no target stays as it is. */
export function forecastRange(today: Today, ruleSet: RuleSet, { karpenter, kubernetes }: Versions): Answer {
  const rule = 'k8s-version-incompatible';
  if (!supportedRange(karpenter))
    return unanswered(rule, `karpwatch does not know which Kubernetes versions ${karpenter} supports`, true);
  const running = today.state.kubernetesVersion;
  const moves = kubernetes !== undefined && (!running || minorOf(kubernetes) !== minorOf(running));
  const context = withRelease(today, karpenter, {}, { kubernetesVersion: kubernetes ? `${kubernetes}.0` : null });
  if (moves) return ask({ rule, context, blocks: true }, ruleSet);

  // If Kubernetes is already too new for Karpenter, the mandatory stops are the only way back in range.
  const from = today.karpenter.release.version;
  const compatible = running && firstAccepting(from, running);
  const onTheWay = Boolean(compatible && stopsBetween(from, compatible).some(({ version }) => version === karpenter));
  const tooOld = running && minorOf(running) < minorOf(supportedRange(karpenter)?.oldest ?? running);
  return ask({ rule, context, blocks: Boolean(tooOld) || !onTheWay }, ruleSet);
}

function ask({ rule, context, blocks, requires }: Question, ruleSet: RuleSet): Answer {
  if (ruleSet.overrides[rule] === 'off') return unanswered(rule, 'it is turned off in the settings', false);
  if (requires && !context.state[requires].ok)
    return unanswered(rule, `${resourceOf(requires)} could not be read`, blocks);
  const only = { ...ruleSet, rules: ruleSet.rules.filter(({ id }) => id === rule), matchers: [] };
  return joined(
    assess(only, context, []).map(({ check, observations }): Answer => {
      if (check.outcome === 'unknown' && !requires) return unanswered(rule, check.reason, blocks);
      return {
        concerns: observations.map(
          ({ title, cause, impact, objects, objectCount, evidence, remedy, avoid, references, severity, links }) => ({
            ...{ rule, title, cause, impact, objects, objectCount, remedy, avoid, references },
            foreseen: evidence.map(({ text }) => text),
            blocks: blocks && severity !== 'info',
            explainedBy: links.explainedBy,
          }),
        ),
        unchecked: [],
      };
    }),
  );
}
