/** Reads a record's level and time from the first bytes of its line, without decoding it. */
import { byteAt, CR, Needle, SPACE } from './bytes';

/** No text lies at this address. */
export const NOWHERE: usize = 0;

const CLOSE_BRACE: u8 = 0x7d;
const T: u8 = 0x54;
const Z: u8 = 0x5a;
export const TIME_LENGTH: usize = 24;
const SHORTEST_RECORD: usize = 56;
const SHORTEST_STAMP: usize = '2026-01-02T03:04:05 '.length;
const LONGEST_STAMP: usize = '2026-01-02T03:04:05.123456789+01:00 '.length;
const RUNTIME_TAG: usize = 'stdout F '.length;

/** Eight characters, as the number that reads them from a log in one step. */
function word(text: string): u64 {
  return load<u64>(Needle.of(text).start);
}

const LEVEL_KEY = word('{"level"');
const TIME_KEY = word('"time":"');
const STDOUT = word('stdout F');
const STDERR = word('stderr F');
const INFO = u32(word('INFO'));
const DEBUG = u32(word('DEBUG'));
const ERROR = u32(word('ERROR'));

/** Where the time of a line's record is, if it is one whole INFO, DEBUG or ERROR record, bare or stamped. */
export function timeOfLine(start: usize, end: usize): usize {
  if (end - start < SHORTEST_RECORD || !endsAsRecord(end)) return NOWHERE;
  const time = timeAt(start);
  if (time !== NOWHERE || byteAt(start + 10) !== T) return time;

  let record = start + SHORTEST_STAMP;
  while (record < start + LONGEST_STAMP && byteAt(record - 1) !== SPACE) record++;
  if (end - record < RUNTIME_TAG + SHORTEST_RECORD) return NOWHERE;
  const isTagged = load<u64>(record) === STDOUT || load<u64>(record) === STDERR;
  return timeAt(isTagged ? record + RUNTIME_TAG : record);
}

/** A line that was cut short, or has a panic joined to it, does not end in a brace. */
function endsAsRecord(end: usize): bool {
  return byteAt(end - (byteAt(end - 2) === CR ? 3 : 2)) === CLOSE_BRACE;
}

/** For `{"level":"INFO","time":"…` or `…Z\tINFO\t`, and a time in UTC and milliseconds, the form that sorts as text. */
function timeAt(start: usize): usize {
  const isJson = load<u64>(start) === LEVEL_KEY;
  const level = load<u32>(isJson ? start + '{"level":"'.length : start + TIME_LENGTH + 1);
  if (level !== INFO && level !== DEBUG && level !== ERROR) return NOWHERE;
  let at = start;
  if (isJson) {
    const key = start + (level === INFO ? '{"level":"INFO",'.length : '{"level":"DEBUG",'.length);
    if (load<u64>(key) !== TIME_KEY) return NOWHERE;
    at = key + '"time":"'.length;
  }
  return byteAt(at + 10) === T && byteAt(at + 23) === Z ? at : NOWHERE;
}

/** Compares the times that start at these places. */
export function isAfter(a: usize, b: usize): bool {
  for (let offset: usize = 0; offset < TIME_LENGTH; offset += 8) {
    const difference = load<u64>(a + offset) ^ load<u64>(b + offset);
    if (difference === 0) continue;
    const first = offset + usize(ctz(difference) >> 3);
    return byteAt(a + first) > byteAt(b + first);
  }
  return false;
}
