/** The one place where a finding opens, stays open or closes. Rules only report their evidence. */
import * as z from 'zod';
import { days, earliest, iso, latest } from '../../base/time.ts';
import { type Assessment, type Followup, type Observation, traceSchema } from './assessment.ts';
import { type Finding, findingId, findingSchema, maxSeverity, type Resolution } from './finding.ts';
import { fold, linksSchema } from './folding.ts';
import { FLAP_WINDOW, lastNotifiedSchema } from './notice.ts';
import { type Silence, selectsFinding } from './silence.ts';

/** A resolved finding is kept this long, so that evidence from before its fix cannot reopen it. */
const RESOLVED_RETENTION = days(7);
/** A cluster's findings are stored as one item, and subjects such as instance ids would pile up in it. */
const MAX_RESOLVED = 100;

export const trackedFindingSchema = z.object({
  finding: findingSchema,
  links: linksSchema,
  /** Whether the cluster's state has shown it since it opened. If unset, its confidence decides. */
  shownByState: z.boolean().optional(),
  trace: traceSchema.optional(),
  /** When the grace period began, if later than the finding's first evidence. */
  graceFrom: z.number().optional(),
  /** Set once it has come back soon after a fix. */
  flapping: z.boolean().optional(),
  /** What each receiver was last notified of, by receiver. */
  told: z.record(z.string(), lastNotifiedSchema),
});

export type TrackedFinding = z.infer<typeof trackedFindingSchema>;

export interface LifecycleOptions {
  clusterId: string;
  at: number;
  /** Whether a later audit will see this one's findings. If not, nothing can wait for more evidence. */
  hasStore: boolean;
  /** The active silences for this cluster. */
  silences: readonly Silence[];
}

const RULE_IS_GONE: Followup = { kind: 'moot', reason: 'its rule is no longer in the settings' };
const NOT_KNOWN: Followup = { kind: 'unknown', reason: 'its rule did not report on it' };

/** Applies one audit's assessments to the known findings, and returns the updated list. */
export function advance(
  known: TrackedFinding[],
  assessments: Assessment[],
  options: LifecycleOptions,
): TrackedFinding[] {
  const unseen = new Map(known.map((tracked) => [tracked.finding.id, tracked]));
  const byRule = new Map(assessments.map((assessment) => [assessment.check.rule, assessment]));
  const next: TrackedFinding[] = [];

  for (const { check, observations } of assessments) {
    for (const observation of observations) {
      const id = findingId(options.clusterId, check.rule, observation.subject);
      next.push(afterObservation({ id, rule: check.rule }, observation, unseen.get(id), options));
      unseen.delete(id);
    }
  }
  for (const tracked of unseen.values()) {
    const { rule, subject } = tracked.finding;
    const followup = byRule.has(rule) ? (byRule.get(rule)?.followups.get(subject) ?? NOT_KNOWN) : RULE_IS_GONE;
    next.push(...afterAbsence(tracked, followup, options.at));
  }
  const marked = withoutOldResolved(next, options.at).map((tracked) => markSilence(tracked, options.silences));
  return fold(marked).map((tracked) => restartIfFreed(tracked, known, options.at));
}

export function closeAll(known: TrackedFinding[], resolution: Resolution, at: number): TrackedFinding[] {
  const closed = known.flatMap((tracked) => close(tracked, resolution, undefined, at));
  return withoutOldResolved(closed, at);
}

export const wasShownByState = ({ shownByState, finding }: TrackedFinding): boolean =>
  shownByState ?? finding.confidence !== 'suspected';

function afterObservation(
  identity: Pick<Finding, 'id' | 'rule'>,
  { kind, since, until, grace, links, trace, ...description }: Observation,
  before: TrackedFinding | undefined,
  { hasStore }: LifecycleOptions,
): TrackedFinding {
  const resolvedAt = before?.finding.resolvedAt ? Date.parse(before.finding.resolvedAt) : undefined;
  if (before && resolvedAt !== undefined && until < resolvedAt) return before;

  const open = resolvedAt === undefined ? before : undefined;
  const lastSeen = iso(latest([until, open && Date.parse(open.finding.lastSeen)]) ?? until);
  // A log line or event must not downgrade what the state confirmed, or replace its text with a vaguer one.
  if (kind === 'report' && open?.finding.status === 'firing' && wasShownByState(open) && isConfirmed(open.finding)) {
    const severity = maxSeverity(open.finding.severity, description.severity);
    return { ...open, trace: trace ?? open.trace, finding: { ...open.finding, severity, lastSeen } };
  }

  const oldest = earliest([since, open && Date.parse(open.finding.firstSeen)]) ?? until;
  const firstSeen = Math.min(Math.max(oldest, resolvedAt ?? oldest), until);
  const graceFrom = resolvedAt ?? open?.graceFrom;
  const span = until - Math.max(firstSeen, graceFrom ?? firstSeen);
  const ageless = since === undefined && !hasStore && Number.isFinite(grace);
  // Receivers that were not notified of the fix see one continuous fault.
  const stillAnnounced = Object.keys(before?.told ?? {}).length > 0;
  const fires = open?.finding.status === 'firing' || stillAnnounced || span >= grace || ageless;
  const returned = resolvedAt !== undefined && until - resolvedAt < FLAP_WINDOW;
  const sameEpisode = open ? graceFrom !== undefined : returned || stillAnnounced;
  return {
    finding: {
      ...identity,
      ...description,
      status: fires ? 'firing' : 'pending',
      causedBy: null,
      silencedBy: null,
      firstSeen: before && sameEpisode ? before.finding.firstSeen : iso(firstSeen),
      lastSeen,
      resolvedAt: null,
      resolution: null,
    },
    links,
    shownByState: kind === 'harm' || (open?.finding.status === 'firing' && wasShownByState(open)),
    trace,
    graceFrom,
    flapping: open ? open.flapping : sameEpisode,
    told: before?.told ?? {},
  };
}

const isConfirmed = ({ confidence }: Finding): boolean => confidence === 'confirmed';

/** Missing evidence resolves nothing. A finding that the state showed can be closed only by the state. */
function afterAbsence(tracked: TrackedFinding, { kind, reason, inconclusive }: Followup, at: number): TrackedFinding[] {
  const { finding } = tracked;
  if (finding.resolvedAt) return [tracked];
  switch (kind) {
    case 'unknown':
      return [tracked];
    case 'harm':
      return finding.status === 'pending' ? [] : [{ ...tracked, finding: { ...finding, lastSeen: iso(at) } }];
    case 'recovery':
      return close(tracked, 'fixed', reason, at);
    case 'moot':
      return close(tracked, 'withdrawn', reason, at);
    case 'silence':
      return wasShownByState(tracked) ? [tracked] : close(tracked, inconclusive ? 'withdrawn' : 'fixed', reason, at);
  }
}

/** A pending finding was never announced, so it is dropped. */
function close(
  tracked: TrackedFinding,
  resolution: Resolution,
  resolutionReason: string | undefined,
  at: number,
): TrackedFinding[] {
  const { finding } = tracked;
  if (finding.status !== 'firing') return finding.resolvedAt ? [tracked] : [];
  const resolvedAt = iso(Math.max(at, Date.parse(finding.lastSeen)));
  const resolved: Finding = { ...finding, status: 'resolved', resolvedAt, resolution, resolutionReason };
  return [{ ...tracked, trace: undefined, finding: resolved }];
}

/** A finding is always kept until every receiver has been sent its resolution. */
function withoutOldResolved(all: TrackedFinding[], at: number): TrackedFinding[] {
  const ageOf = ({ finding }: TrackedFinding): number => at - Date.parse(finding.resolvedAt ?? '');
  const over = all.filter(({ finding, told }) => finding.resolvedAt && Object.keys(told).length === 0);
  const old = over
    .toSorted((a, b) => ageOf(a) - ageOf(b))
    .filter((tracked, index) => index >= MAX_RESOLVED || ageOf(tracked) >= RESOLVED_RETENTION);
  const dropped = new Set(old);
  return all.filter((tracked) => !dropped.has(tracked));
}

function markSilence(tracked: TrackedFinding, silences: readonly Silence[]): TrackedFinding {
  const { finding } = tracked;
  if (finding.resolvedAt) return tracked;
  const silencedBy = silences.find(({ match }) => selectsFinding(match, finding))?.id ?? null;
  return { ...tracked, finding: { ...finding, silencedBy } };
}

/** A symptom usually clears soon after its cause, so one that was never announced restarts its grace period. */
function restartIfFreed(tracked: TrackedFinding, known: TrackedFinding[], at: number): TrackedFinding {
  const { finding, told } = tracked;
  const wasFolded = known.some((before) => before.finding.id === finding.id && before.finding.causedBy);
  const freed = wasFolded && !finding.resolvedAt && !finding.causedBy && Object.keys(told).length === 0;
  return freed ? { ...tracked, graceFrom: at, finding: { ...finding, status: 'pending' } } : tracked;
}
