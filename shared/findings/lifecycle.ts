import * as z from 'zod';
import { days, earliest, iso, latest } from '../time.ts';
import type { Assessment, Observation } from './assessment.ts';
import { type Finding, findingId, findingSchema, type Resolution } from './finding.ts';
import { fold, linksSchema } from './folding.ts';
import { toldSchema } from './notice.ts';

/** A resolved finding is kept this long, so that evidence from before its fix cannot reopen it. */
const RESOLVED_RETENTION = days(7);

export const trackedSchema = z.object({
  finding: findingSchema,
  links: linksSchema,
  /** When the grace period began, if later than the finding's first evidence. */
  graceFrom: z.number().optional(),
  /** By audience. */
  told: z.record(z.string(), toldSchema),
});

export type Tracked = z.infer<typeof trackedSchema>;

export interface Moment {
  clusterId: string;
  at: number;
  /** Whether a later audit will see this one's findings. If not, nothing can wait for more evidence. */
  remembers: boolean;
}

/** Sets one audit's assessments against the findings known so far, and returns all that are known after it. */
export function advance(known: Tracked[], assessments: Assessment[], moment: Moment): Tracked[] {
  const unseen = new Map(known.map((tracked) => [tracked.finding.id, tracked]));
  const byRule = new Map(assessments.map((assessment) => [assessment.check.rule, assessment]));
  const next: Tracked[] = [];

  for (const { check, observations } of assessments) {
    for (const observation of observations) {
      const id = findingId(moment.clusterId, check.rule, observation.subject);
      next.push(observe({ id, rule: check.rule }, observation, unseen.get(id), moment));
      unseen.delete(id);
    }
  }
  for (const tracked of unseen.values()) {
    next.push(...lapse(tracked, resolutionFor(tracked, byRule.get(tracked.finding.rule)), moment.at));
  }
  return fold(next).map((tracked) => restartIfFreed(tracked, known, moment.at));
}

export const closeAll = (known: Tracked[], resolution: Resolution, at: number): Tracked[] =>
  known.flatMap((tracked) => lapse(tracked, resolution, at));

function observe(
  identity: Pick<Finding, 'id' | 'rule'>,
  { since, until, grace, links, ...description }: Observation,
  before: Tracked | undefined,
  { remembers }: Moment,
): Tracked {
  const resolvedAt = before?.finding.resolvedAt ? Date.parse(before.finding.resolvedAt) : undefined;
  if (before && resolvedAt !== undefined && until < resolvedAt) return before;

  const open = resolvedAt === undefined ? before : undefined;
  const oldest = earliest([since, open && Date.parse(open.finding.firstSeen)]) ?? until;
  const firstSeen = Math.min(Math.max(oldest, resolvedAt ?? oldest), until);
  const graceFrom = resolvedAt ?? open?.graceFrom;
  const span = until - Math.max(firstSeen, graceFrom ?? firstSeen);
  const ageless = since === undefined && !remembers && Number.isFinite(grace);
  const fires = open?.finding.status === 'firing' || span >= grace || ageless;
  return {
    finding: {
      ...identity,
      ...description,
      status: fires ? 'firing' : 'pending',
      causedBy: null,
      firstSeen: open && graceFrom !== undefined ? open.finding.firstSeen : iso(firstSeen),
      lastSeen: iso(latest([until, open && Date.parse(open.finding.lastSeen)]) ?? until),
      resolvedAt: null,
      resolution: null,
    },
    links,
    graceFrom,
    told: before?.told ?? {},
  };
}

function resolutionFor({ finding }: Tracked, assessment: Assessment | undefined): Resolution | undefined {
  if (!assessment) return 'withdrawn';
  return assessment.closesSuspicions && finding.confidence === 'suspected' ? 'fixed' : assessment.closesAs;
}

/** What becomes of a finding that this audit did not observe. Not knowing resolves nothing. */
function lapse(tracked: Tracked, resolution: Resolution | undefined, at: number): Tracked[] {
  const { finding } = tracked;
  if (finding.status === 'pending') return [];
  if (finding.resolvedAt) return at - Date.parse(finding.resolvedAt) < RESOLVED_RETENTION ? [tracked] : [];
  if (!resolution) return [tracked];
  const resolvedAt = iso(Math.max(at, Date.parse(finding.lastSeen)));
  return [{ ...tracked, finding: { ...finding, status: 'resolved', resolvedAt, resolution } }];
}

/** A symptom usually follows its cause out, so one that nobody has heard of gets its grace period again. */
function restartIfFreed(tracked: Tracked, known: Tracked[], at: number): Tracked {
  const { finding, told } = tracked;
  const wasFolded = known.some((before) => before.finding.id === finding.id && before.finding.causedBy);
  const freed = wasFolded && finding.status === 'firing' && !finding.causedBy && Object.keys(told).length === 0;
  return freed ? { ...tracked, graceFrom: at, finding: { ...finding, status: 'pending' } } : tracked;
}
