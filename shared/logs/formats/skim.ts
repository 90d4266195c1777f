/**
 * Leaves out routine lines without decoding them, which is nearly all of a large log.
 *
 * A run is a series of bare JSON or console records whose times do not fall or cross `until`. Its routine lines matter
 * only as the run's first, its last, or its last with a commit. Those give the log's span and its newest commit, and
 * keep any other kind of line beside the record that it follows.
 */
import { searchFor, viewOf } from '../../files/search.ts';
import { iso } from '../../time.ts';

const LF = 0x0a;
const TIME_LENGTH = '2026-12-01T10:15:30.123Z'.length;
const SHORTEST_RECORD = 56;
/** A longer line may be many records that a paste ran together. */
const LONGEST_ROUTINE = 4096;
const LAST_INSTANT = Date.parse('9999-12-31T23:59:59.999Z');

/** Four characters, as the number that reads them from a log in one step. */
const word = (text: string): number => Buffer.from(text).readInt32BE();

const [OPEN, LEVEL, INFO, DEBUG, ERROR, TIME, VALUE] = ['{"le', 'vel"', 'INFO', 'DEBU', 'ERRO', 'time', 'e":"'].map(
  word,
);

export function skimming(routinePhrases: readonly string[], until: number): (block: Buffer) => string[] {
  const literals = routinePhrases.map(literalPartOf);
  if (literals.includes('')) return (block) => [block.toString()];
  // An error may be joined to the end of a routine line.
  const search = searchFor([...literals, 'ERROR']);
  const limit = viewOf(Buffer.from(iso(Math.max(0, Math.min(until, LAST_INSTANT)))));

  return (block) => {
    const view = viewOf(block);
    const hits = search(block);
    const kept: string[] = [];
    let hit = 0;
    /** The end of the last line that was kept. */
    let done = 0;
    let previousTime = -1;
    let previousStart = 0;
    let previousIsLate = false;

    function keep(start: number, end: number): void {
      kept.push(block.toString('utf8', start, end));
      done = end;
    }

    function endRun(end: number): void {
      if (done === end) return;
      const commit = done + block.subarray(done, end).lastIndexOf('"commit"');
      if (commit >= done && commit < previousStart)
        keep(block.lastIndexOf(LF, commit) + 1, block.indexOf(LF, commit) + 1);
      keep(previousStart, end);
    }

    for (let start = 0, end = 0; start < block.length; start = end) {
      end = block.indexOf(LF, start) + 1 || block.length;
      const level = end - start < SHORTEST_RECORD ? -1 : levelAt(view, start);
      const time = level < 0 ? -1 : timeAt(view, start, level);
      const isLate = time >= 0 && until < LAST_INSTANT && isAfter(view, time, limit, 0);
      const continues =
        time >= 0 && previousTime >= 0 && isLate === previousIsLate && !isAfter(view, previousTime, view, time);
      if (!continues) endRun(start);

      let wanted = !continues || !isRoutine(view.getInt32(level)) || end - start > LONGEST_ROUTINE;
      for (; hit < hits.length && (hits[hit] ?? end) < end; hit++) wanted = true;
      if (wanted) keep(start, end);
      previousTime = time;
      previousStart = start;
      previousIsLate = isLate;
    }
    endRun(block.length);
    return kept;
  };
}

/** A record's text joins two fields with a colon, and JSON may escape the other characters. */
const literalPartOf = (phrase: string): string =>
  phrase
    .split(/: ?|[^ -~]|[<>&"\\]/)
    .reduce((a, b) => (b.length > a.length ? b : a))
    .trim();

const isRoutine = (level: number): boolean => level === INFO || level === DEBUG;

/** Where the level is in `{"level":"INFO","time":"…` or `…Z\tINFO\t`, or -1 if the line starts otherwise. */
function levelAt(view: DataView, start: number): number {
  const isJson = view.getInt32(start) === OPEN && view.getInt32(start + 4) === LEVEL;
  const at = isJson ? start + '{"level":"'.length : start + TIME_LENGTH + 1;
  const level = view.getInt32(at);
  return isRoutine(level) || level === ERROR ? at : -1;
}

/** Where the record's time is, or -1 if it is not in UTC and milliseconds, the form that sorts as text. */
function timeAt(view: DataView, start: number, level: number): number {
  let at = start;
  if (level < start + TIME_LENGTH) {
    const key = level + (view.getInt32(level) === INFO ? 'INFO","' : 'DEBUG","').length;
    if (view.getInt32(key) !== TIME || view.getInt32(key + 3) !== VALUE) return -1;
    at = key + 'time":"'.length;
  }
  return view.getUint8(at + 10) === 0x54 /* T */ && view.getUint8(at + 23) === 0x5a /* Z */ ? at : -1;
}

function isAfter(a: DataView, aAt: number, b: DataView, bAt: number): boolean {
  for (let offset = 0; offset < TIME_LENGTH; offset += 4) {
    const difference = a.getInt32(aAt + offset) - b.getInt32(bAt + offset);
    if (difference !== 0) return difference > 0;
  }
  return false;
}
