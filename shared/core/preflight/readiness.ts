/** A one-line preflight result for each cluster of a fleet. */
import semver from 'semver';
import * as z from 'zod';
import { unique } from '../../base/collections.ts';
import { InputError } from '../../base/errors.ts';
import { clip, listed } from '../../base/text.ts';
import type { AuditContext } from '../context/audit-context.ts';
import { NOT_SURVEYED } from '../engine/inputs.ts';
import type { RuleSet } from '../engine/rule.ts';
import { minorOf } from '../karpenter/releases.ts';
import type { Versions } from './path.ts';
import { preflight } from './preflight.ts';
import { caveatAbout, kubernetesNamed, releaseNamed, type Target } from './target.ts';

export { type Target, targetSchema } from './target.ts';

const MAX_BLOCKERS = 10;

export const readinessSchema = z.object({
  target: z.object({ karpenter: z.string().nullable(), kubernetes: z.string().nullable() }),
  verdict: z.enum(['ready', 'blocked', 'unknown', 'already-there', 'no-karpenter']),
  blockers: z.array(z.object({ rule: z.string(), title: z.string() })),
  detail: z.string().nullable().describe('Why it is unknown, or what a ready verdict leaves out'),
});

export type Readiness = z.infer<typeof readinessSchema>;

export function readiness(context: AuditContext, ruleSet: RuleSet, { karpenter, kubernetes }: Target): Readiness {
  const wanted = {
    karpenter: karpenter && releaseNamed(karpenter),
    kubernetes: kubernetes && kubernetesNamed(kubernetes),
  };
  const base = {
    target: { karpenter: wanted.karpenter ?? null, kubernetes: wanted.kubernetes ?? null },
    blockers: [],
    detail: caveatAbout(wanted.karpenter) ?? null,
  };
  try {
    const { verdict, blockers, unchecked } = preflight(context, ruleSet, { target: stillAhead(context, wanted) });
    if (verdict !== 'unknown')
      return {
        ...base,
        verdict,
        blockers: blockers.slice(0, MAX_BLOCKERS).map(({ rule, title }) => ({ rule, title })),
      };
    const reasons = unique(unchecked.filter(({ mayBlock }) => mayBlock).map(({ reason }) => reason));
    const gaps = reasons.filter((reason) => reason !== NOT_SURVEYED);
    return gaps.length > 0
      ? { ...base, verdict, detail: clip(listed(gaps, 2), 400) }
      : { ...base, verdict: 'ready', detail: NOT_SURVEYED };
  } catch (error) {
    if (error instanceof InputError) return { ...base, verdict: 'unknown', detail: error.message };
    throw error;
  }
}

/** A cluster that is past the fleet's target has met it. */
function stillAhead(
  { karpenter: { release }, state }: AuditContext,
  { karpenter, kubernetes }: Partial<Versions>,
): Partial<Versions> {
  return {
    karpenter: karpenter && release && semver.gt(release.version, karpenter) ? undefined : karpenter,
    kubernetes:
      kubernetes && state.kubernetesVersion && minorOf(state.kubernetesVersion) > minorOf(kubernetes)
        ? undefined
        : kubernetes,
  };
}
