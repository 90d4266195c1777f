/** How much of the controller's log some files cover. Only a file's last lines show when it was saved. */

import { listed } from '../../../base/text.ts';
import { latest, readableTime } from '../../../base/time.ts';
import { type LogCoverage, type LogWindow, type Span, STALE_AFTER } from '../../../core/model/log.ts';
import { read, unread } from '../../../core/model/read.ts';
import type { FileTimes, LogFiles } from './read-log-files.ts';

const NO_TIME: Span = { from: 0, to: 0 };

/** The newest time in the controller's files that a second line, or `knownAt`, confirms. */
export function endOf({ times }: LogFiles, knownAt: number | undefined): number | undefined {
  const [newest, second] = times
    .flatMap(({ newest, secondNewest }) => (secondNewest === undefined ? [newest] : [newest, secondNewest]))
    .sort((a, b) => b - a);
  if (newest === undefined || second === undefined) return newest;
  return newest <= Math.max(second, knownAt ?? 0) + STALE_AFTER ? newest : second;
}

/** `earlier` is what the files of earlier audits covered, which these may continue. */
export function coverageOf(files: LogFiles, { end, earlier }: { end?: number; earlier?: Span }): LogCoverage {
  const { names, from, to, hasControllerLine, times } = files;
  const source = listed(names);
  if (!hasControllerLine) {
    const late = times.length > 0 && end !== undefined ? ` by ${readableTime(end)}` : '';
    return unread('not-given', `no line of ${source} is known to have been logged by Karpenter's controller${late}`);
  }
  const window = { source, from, to, incremental: false };
  if (end === undefined) return read({ ...window, trusted: NO_TIME });

  const spans = times.map(spanOf).filter((span) => span.from <= end);
  const continued = earlier && earlier.from <= end ? [earlier, ...spans] : spans;
  return read({
    ...window,
    trusted: { from: Math.min(lastGapIn(continued).to, end), to: end },
    skipped: skippedIn(spans),
  });
}

const spanOf = ({ first, newest }: FileTimes): Span => ({ from: first, to: newest });

/** With no gap between the spans, the time before the first. */
function lastGapIn(spans: Span[]): { from?: number; to: number } {
  let gap: { from?: number; to: number } = { to: Number.POSITIVE_INFINITY };
  let covered: number | undefined;
  for (const { from, to } of spans.toSorted((a, b) => a.from - b.from)) {
    if (covered === undefined || from - covered > STALE_AFTER) gap = { from: covered, to: from };
    covered = latest([covered, to]);
  }
  return gap;
}

function skippedIn(spans: Span[]): LogWindow['skipped'] {
  const { from, to } = lastGapIn(spans);
  return from === undefined ? undefined : { from, to, why: 'no file covers it' };
}
