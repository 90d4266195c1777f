/**
 * What makes a line other than routine, wherever it stands: a level, of the line's own record or of one joined to its
 * end; and a colour code or a no-break space, which hide phrases. They are sought in the pass that finds the newline.
 */
import { byteAt, LANES, LF, Needle } from './bytes';

const ESCAPE: u8 = 0x1b;
const END_OF_NO_BREAK_SPACE: u8 = 0xa0;
const R: u8 = 0x52;
const L: u8 = 0x4c;
const ERROR = Needle.of('ERROR');
const WARN = Needle.of('WARN');
const FATAL = Needle.of('FATAL');

/** The newline, and a rare byte of each mark. No two have the same low four bits, which are their place in the table. */
const stops = memory.data(i32(LANES), 16);
store<u8>(stops + (LF & 15), LF);
store<u8>(stops + (ESCAPE & 15), ESCAPE);
store<u8>(stops + (END_OF_NO_BREAK_SPACE & 15), END_OF_NO_BREAK_SPACE);
store<u8>(stops + (R & 15), R);
store<u8>(stops + (L & 15), L);

/** Kept in memory, since V8 would build a constant vector anew at each step. */
const lowBits = memory.data<u8>([15]);

function stopsAt(at: usize, table: v128, low: v128): v128 {
  const bytes = v128.load(at);
  return i8x16.eq(bytes, i8x16.swizzle(table, v128.and(bytes, low)));
}

/** Where the next mark or newline is. There must be a newline. */
export function nextMark(from: usize): usize {
  let stop = nextStop(from);
  while (!isMark(stop)) stop = nextStop(stop + 1);
  return stop;
}

function nextStop(from: usize): usize {
  const table = v128.load(stops);
  const low = v128.load8_splat(lowBits);
  let at = from;
  while (true) {
    const a = stopsAt(at, table, low);
    const b = stopsAt(at + LANES, table, low);
    const c = stopsAt(at + 2 * LANES, table, low);
    const d = stopsAt(at + 3 * LANES, table, low);
    if (v128.any_true(v128.or(v128.or(a, b), v128.or(c, d)))) {
      return at + usize(ctz(bitsOf(a) | (bitsOf(b) << 16) | (bitsOf(c) << 32) | (bitsOf(d) << 48)));
    }
    at += 4 * LANES;
  }
}

function bitsOf(lanes: v128): u64 {
  return u32(i8x16.bitmask(lanes));
}

function isMark(stop: usize): bool {
  const byte = byteAt(stop);
  if (byte === R) return ERROR.isAt(stop - 1) || WARN.isAt(stop - 2);
  return byte !== L || FATAL.isAt(stop - 4);
}
