/** Reads a record's level and time from the first bytes of its line, without decoding it. */

const [CR, SPACE, CLOSE_BRACE, F, T, Z] = Buffer.from('\r }FTZ');
const TIME_LENGTH = 24;
const SHORTEST_RECORD = 56;
const SHORTEST_STAMP = '2026-01-02T03:04:05 '.length;
const LONGEST_STAMP = '2026-01-02T03:04:05.123456789+01:00 '.length;
const RUNTIME_TAG = 'stdout F '.length;

/** Four characters, as the number that reads them from a log in one step. */
const word = (text: string): number => Buffer.from(text).readInt32BE();

const WORDS = {
  open: word('{"le'),
  level: word('vel"'),
  time: word('time'),
  info: word('INFO'),
  debug: word('DEBU'),
  error: word('ERRO'),
  stdout: word('stdo'),
  stderr: word('stde'),
};

/** Where the time of a line's record is, or -1 unless it is one whole INFO, DEBUG or ERROR record, bare or stamped. */
export function timeOfLine(view: DataView, start: number, end: number): number {
  if (end - start < SHORTEST_RECORD || !endsAsRecord(view, end)) return -1;
  const time = timeAt(view, start);
  if (time >= 0 || view.getUint8(start + 10) !== T) return time;

  let record = start + SHORTEST_STAMP;
  while (record < start + LONGEST_STAMP && view.getUint8(record - 1) !== SPACE) record++;
  if (end - record < RUNTIME_TAG + SHORTEST_RECORD) return -1;
  const channel = view.getInt32(record);
  const isTagged = (channel === WORDS.stdout || channel === WORDS.stderr) && view.getUint8(record + 7) === F;
  return timeAt(view, isTagged ? record + RUNTIME_TAG : record);
}

/** A line that was cut short, or has a panic joined to it, does not end in a brace. */
const endsAsRecord = (view: DataView, end: number): boolean =>
  view.getUint8(end - (view.getUint8(end - 2) === CR ? 3 : 2)) === CLOSE_BRACE;

/** Where the level is in `{"level":"INFO","time":"…` or `…Z\tINFO\t`, or -1 if the line starts otherwise. */
function levelAt(view: DataView, start: number): number {
  const isJson = view.getInt32(start) === WORDS.open && view.getInt32(start + 4) === WORDS.level;
  const at = isJson ? start + '{"level":"'.length : start + TIME_LENGTH + 1;
  const level = view.getInt32(at);
  return level === WORDS.info || level === WORDS.debug || level === WORDS.error ? at : -1;
}

/** Where the record's time is, or -1 if it is not in UTC and milliseconds, the form that sorts as text. */
function timeAt(view: DataView, start: number): number {
  const level = levelAt(view, start);
  if (level < 0) return -1;
  let at = start;
  if (level < start + TIME_LENGTH) {
    const key = level + (view.getInt32(level) === WORDS.info ? 'INFO","'.length : 'DEBUG","'.length);
    if (view.getInt32(key) !== WORDS.time) return -1;
    at = key + 'time":"'.length;
  }
  return view.getUint8(at + 10) === T && view.getUint8(at + 23) === Z ? at : -1;
}

/** Compares the times that start at these places. */
export function isAfter(a: DataView, aAt: number, b: DataView, bAt: number): boolean {
  for (let offset = 0; offset < TIME_LENGTH; offset += 4) {
    const left = a.getInt32(aAt + offset);
    const right = b.getInt32(bAt + offset);
    if (left !== right) return left > right;
  }
  return false;
}
