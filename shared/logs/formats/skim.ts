/**
 * Leaves out routine lines without decoding them, which is nearly all of a large log.
 *
 * A run is a series of bare JSON or console records whose times do not fall or cross `until`. Its routine lines matter
 * only as the run's first, its last, or its last with a commit. Those give the log's span and its newest commit, and
 * keep any other kind of line beside the record that it follows.
 */
import { searchFor, viewOf } from '../../files/search.ts';
import type { RoutinePhrase } from '../../snapshot/log.ts';
import { iso } from '../../time.ts';

const LF = 0x0a;
const TIME_LENGTH = 24;
const SHORTEST_RECORD = 56;
/** A longer line may be many records that a paste ran together. */
const LONGEST_ROUTINE = 4096;
const ANOTHER_RECORD = /INFO|DEBUG|WARN/;
const LAST_INSTANT = Date.parse('9999-12-31T23:59:59.999Z');

/** Four characters, as the number that reads them from a log in one step. */
const word = (text: string): number => Buffer.from(text).readInt32BE();

const WORDS = {
  open: word('{"le'),
  level: word('vel"'),
  time: word('time'),
  info: word('INFO'),
  debug: word('DEBU'),
  error: word('ERRO'),
};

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
  // This finds both an error's own line and one that is joined to the end of a routine line.
  const search = searchFor([...sought, { phrase: 'ERROR' }]);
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
    const level = end - start < SHORTEST_RECORD ? -1 : levelAt(view, start);
    const time = level < 0 ? -1 : timeAt(view, start, level);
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

/** Where the level is in `{"level":"INFO","time":"…` or `…Z\tINFO\t`, or -1 if the line starts otherwise. */
function levelAt(view: DataView, start: number): number {
  const isJson = view.getInt32(start) === WORDS.open && view.getInt32(start + 4) === WORDS.level;
  const at = isJson ? start + '{"level":"'.length : start + TIME_LENGTH + 1;
  const level = view.getInt32(at);
  return level === WORDS.info || level === WORDS.debug || level === WORDS.error ? at : -1;
}

/** Where the record's time is, or -1 if it is not in UTC and milliseconds, the form that sorts as text. */
function timeAt(view: DataView, start: number, level: number): number {
  let at = start;
  if (level < start + TIME_LENGTH) {
    const key = level + (view.getInt32(level) === WORDS.info ? 'INFO","'.length : 'DEBUG","'.length);
    if (view.getInt32(key) !== WORDS.time) return -1;
    at = key + 'time":"'.length;
  }
  return view.getUint8(at + 10) === 0x54 /* T */ && view.getUint8(at + 23) === 0x5a /* Z */ ? at : -1;
}

function isAfter(a: DataView, aAt: number, b: DataView, bAt: number): boolean {
  for (let offset = 0; offset < TIME_LENGTH; offset += 4) {
    const left = a.getInt32(aAt + offset);
    const right = b.getInt32(bAt + offset);
    if (left !== right) return left > right;
  }
  return false;
}
