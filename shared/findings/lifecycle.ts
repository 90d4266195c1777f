import * as z from 'zod';
import { days, earliest, iso, latest } from '../time.ts';
import type { Assessment, Observation } from './assessment.ts';
import { type Finding, findingId, findingSchema, type Resolution } from './finding.ts';
import { fold, linksSchema } from './folding.ts';
import { FLAP_WINDOW, toldSchema } from './notice.ts';
import { type Silence, selectsFinding } from './silence.ts';

/** A resolved finding is kept this long, so that evidence from before its fix cannot reopen it. */
const RESOLVED_RETENTION = days(7);

export const trackedSchema = z.object({
  finding: findingSchema,
  links: linksSchema,
  /** When the grace period began, if later than the finding's first evidence. */
  graceFrom: z.number().optional(),
  /** Set once it has come back soon after a fix. */
  flapping: z.boolean().optional(),
  /** By audience. */
  told: z.record(z.string(), toldSchema),
});

export type Tracked = z.infer<typeof trackedSchema>;

export interface Moment {
  clusterId: string;
  at: number;
  /** Whether a later audit will see this one's findings. If not, nothing can wait for more evidence. */
  remembers: boolean;
  /** Those in force for this cluster. */
  silences: readonly Silence[];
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
  const marked = next.map((tracked) => markSilence(tracked, moment.silences));
  return fold(marked).map((tracked) => restartIfFreed(tracked, known, moment.at));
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
  // Those who were not told of the fix see one fault that never stopped.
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
      lastSeen: iso(latest([until, open && Date.parse(open.finding.lastSeen)]) ?? until),
      resolvedAt: null,
      resolution: null,
    },
    links,
    graceFrom,
    flapping: open ? open.flapping : sameEpisode,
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

function markSilence(tracked: Tracked, silences: readonly Silence[]): Tracked {
  const { finding } = tracked;
  if (finding.resolvedAt) return tracked;
  const silencedBy = silences.find(({ match }) => selectsFinding(match, finding))?.id ?? null;
  return { ...tracked, finding: { ...finding, silencedBy } };
}

/** A symptom usually follows its cause out, so one that nobody has heard of gets its grace period again. */
function restartIfFreed(tracked: Tracked, known: Tracked[], at: number): Tracked {
  const { finding, told } = tracked;
  const wasFolded = known.some((before) => before.finding.id === finding.id && before.finding.causedBy);
  const freed = wasFolded && finding.status === 'firing' && !finding.causedBy && Object.keys(told).length === 0;
  return freed ? { ...tracked, graceFrom: at, finding: { ...finding, status: 'pending' } } : tracked;
}
