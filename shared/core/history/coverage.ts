/** When a cluster could be audited, and when it could not. */
import * as z from 'zod';
import { hours, minutes } from '../../base/time.ts';
import type { Report } from '../findings/report.ts';

/** A cluster that is being audited gets a record at least this often. */
export const RECORD_EVERY = hours(1);

export const visibilitySchema = z
  .enum(['full', 'partial', 'blind'])
  .describe(
    'blind: the cluster could not be read. partial: something else could not be read, which left a check unknown',
  );

export const gapSchema = z.object({
  from: z.iso.datetime(),
  to: z.iso.datetime(),
  reason: z.enum(['no-audit', 'blind']),
});

export type Visibility = z.infer<typeof visibilitySchema>;
export type Gap = z.infer<typeof gapSchema>;

export function visibilityOf({ unread, checks }: Report): Visibility {
  if (unread.some(({ source, reason }) => source === 'cluster' && reason !== 'not-given')) return 'blind';
  return unread.length > 0 && checks.some(({ outcome }) => outcome === 'unknown') ? 'partial' : 'full';
}

/** The longest wait between two audits that is not a gap. Without a schedule, one audit an hour is expected. */
export const maxWaitFor = (interval = RECORD_EVERY): number => interval + Math.max(interval / 2, minutes(2));

/** Appends a gap, or extends the last one if they touch. */
export function addGap(gaps: Gap[], gap: Gap): void {
  const last = gaps.at(-1);
  if (last?.to === gap.from && last.reason === gap.reason) gaps[gaps.length - 1] = { ...last, to: gap.to };
  else if (gap.from < gap.to) gaps.push(gap);
}
