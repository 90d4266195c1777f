/** A phrase that makes a routine line worth parsing. */
import { byteAt, Needle, QUOTE } from './bytes';

const DASH: u8 = 0x2d;
const DOT: u8 = 0x2e;
const ZERO: u8 = 0x30;
const LOWER_A: u8 = 0x61;
const INFO = Needle.of('INFO');
const DEBUG = Needle.of('DEBUG');
const GAP = Needle.of(' ');
const REFERENCE = Needle.of('{"name":');

export class Phrase {
  /** Keys, with their quotes and colon. The phrase does not count in a record where one goes on to name an object. */
  readonly unlessNaming: Needle[] = [];

  constructor(readonly text: Needle) {}

  countsAt(start: usize, lineEnd: usize): bool {
    for (let index = 0; index < this.unlessNaming.length; index++) {
      if (namesObject(this.unlessNaming[index], start, lineEnd)) return holdsAnotherRecord(start, lineEnd);
    }
    return true;
  }
}

/** As `"Node":{"name":"a"}` and `"node": "a"` do. */
function namesObject(key: Needle, from: usize, end: usize): bool {
  const found = key.find(from, end);
  if (found === end) return false;
  const value = GAP.skip(REFERENCE.skip(GAP.skip(found + key.length)));
  if (byteAt(value) !== QUOTE || !startsName(byteAt(value + 1))) return false;
  let at = value + 2;
  while (continuesName(byteAt(at))) at++;
  return byteAt(at) === QUOTE;
}

function startsName(byte: u8): bool {
  return u8(byte - LOWER_A) < 26 || u8(byte - ZERO) < 10;
}

function continuesName(byte: u8): bool {
  return startsName(byte) || byte === DASH || byte === DOT;
}

/** The name might then be that record's. */
function holdsAnotherRecord(from: usize, end: usize): bool {
  return INFO.find(from, end) < end || DEBUG.find(from, end) < end;
}
