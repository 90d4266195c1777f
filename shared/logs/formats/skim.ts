/**
 * Leaves out routine lines without decoding them, which is nearly all of a large log.
 *
 * A run is a series of whole JSON or console records, bare or stamped by kubectl or the runtime, whose times do not fall
 * or cross `until`. Its routine lines matter only as the run's first, its last, or its last with a commit. Those give
 * the log's span and its newest commit, and keep any other kind of line beside the record that it follows.
 */
import { searchFor, viewOf } from '../../files/search.ts';
import type { RoutinePhrase } from '../../snapshot/log.ts';
import { iso } from '../../time.ts';
import { isAfter, timeOfLine } from './glance.ts';

const LF = 0x0a;
/** A longer line may be many records that a paste ran together. */
const LONGEST_ROUTINE = 4096;
/** A level, of a line's own record or of one joined to its end; and a colour code or no-break space, which hide phrases. */
const NEVER_ROUTINE = ['ERROR', 'WARN', 'FATAL', '\x1b', '\u00a0'];
const ANOTHER_RECORD = /INFO|DEBUG/;
const LAST_INSTANT = Date.parse('9999-12-31T23:59:59.999Z');

interface Span {
  start: number;
  end: number;
}

/** Returns what turns a block of whole lines into the text that is worth parsing. */
export function skimming(routinePhrases: readonly RoutinePhrase[], until: number): (block: Buffer) => string[] {
  const sought = routinePhrases.map(({ phrase, usually }) => ({
    phrase: literalPartOf(phrase),
    counts: usually && ((block: Buffer, start: number) => !isUsual(block, start, usually)),
  }));
  if (sought.some(({ phrase }) => phrase === '')) return (block) => [block.toString()];
  const search = searchFor([...sought, ...NEVER_ROUTINE.map((phrase) => ({ phrase }))]);
  const limit = until < LAST_INSTANT ? viewOf(Buffer.from(iso(Math.max(0, until)))) : undefined;

  return (block) => {
    const spans = skim(block, search(block), limit).sort((a, b) => a.start - b.start);
    return spans
      .filter(({ start }, index) => start !== spans[index - 1]?.start)
      .map(({ start, end }) => block.toString('utf8', start, end));
  };
}

/** A record's text joins two fields with a colon, and JSON may escape the other characters. */
const literalPartOf = (phrase: string): string =>
  phrase
    .split(/: ?|[^ -~]|[<>&"\\]/)
    .reduce((a, b) => (b.length > a.length ? b : a))
    .trim();

function isUsual(block: Buffer, start: number, usually: RegExp): boolean {
  const end = block.indexOf(LF, start);
  if (end < 0 || end - start > LONGEST_ROUTINE) return false;
  const rest = block.toString('latin1', start, end);
  return usually.test(rest) && !ANOTHER_RECORD.test(rest);
}

/** The lines to keep, in no order and some of them twice. */
function skim(block: Buffer, hits: number[], limit: DataView | undefined): Span[] {
  const view = viewOf(block);
  const { length } = block;
  const kept: Span[] = [];
  let hit = 0;
  let runStart = 0;
  let previousStart = 0;
  let previousTime = -1;
  let previousIsLate = false;

  for (let start = 0; start < length; ) {
    const end = block.indexOf(LF, start) + 1 || length;
    const time = timeOfLine(view, start, end);
    const isLate = time >= 0 && limit !== undefined && isAfter(view, time, limit, 0);
    const continues =
      time >= 0 && previousTime >= 0 && isLate === previousIsLate && !isAfter(view, previousTime, view, time);
    if (!continues) {
      if (previousStart > runStart) kept.push(...endOfRun(block, runStart, { start: previousStart, end: start }));
      runStart = start;
    }

    const firstHit = hit;
    while (hit < hits.length && (hits[hit] ?? end) < end) hit++;
    if (!continues || hit > firstHit || end - start > LONGEST_ROUTINE) kept.push({ start, end });
    previousStart = start;
    previousTime = time;
    previousIsLate = isLate;
    start = end;
  }
  return kept.concat(endOfRun(block, runStart, { start: previousStart, end: length }));
}

/** A run's last line, and its last with a commit. */
function endOfRun(block: Buffer, runStart: number, last: Span): Span[] {
  const commit = runStart + block.subarray(runStart, last.end).lastIndexOf('"commit"');
  if (commit < runStart || commit >= last.start) return [last];
  return [{ start: block.lastIndexOf(LF, commit) + 1, end: block.indexOf(LF, commit) + 1 }, last];
}
