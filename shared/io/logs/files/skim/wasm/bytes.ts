/** Text as it lies in memory. Searches read, but never match, a little past the end of their range. */

export const LF: u8 = 0x0a;
export const CR: u8 = 0x0d;
export const SPACE: u8 = 0x20;
export const QUOTE: u8 = 0x22;
/** The bytes in a vector. */
export const LANES: usize = 16;
const ALL_LANES = 0xffff;

export function byteAt(at: usize): u8 {
  return load<u8>(at);
}

/** Some bytes to look for. */
export class Needle {
  constructor(
    readonly start: usize,
    readonly length: usize,
  ) {}

  static of(ascii: string): Needle {
    const start = heap.alloc(ascii.length);
    for (let index = 0; index < ascii.length; index++) store<u8>(start + index, ascii.charCodeAt(index));
    return new Needle(start, ascii.length);
  }

  isAt(at: usize): bool {
    for (let offset: usize = 0; offset < this.length; offset += LANES) {
      const equal = i8x16.bitmask(i8x16.eq(v128.load(at + offset), v128.load(this.start + offset)));
      if (equal !== ALL_LANES) return offset + ctz(~equal) >= this.length;
    }
    return true;
  }

  /** Steps over it, if it is there. */
  skip(at: usize): usize {
    return this.isAt(at) ? at + this.length : at;
  }

  /** Where it next starts, or `end`. Only places with its second and last byte are compared: a key's first is a quote. */
  find(from: usize, end: usize): usize {
    const last = this.length - 1;
    const second = min<usize>(1, last);
    const seconds = v128.load8_splat(this.start + second);
    const lasts = v128.load8_splat(this.start + last);
    for (let at = from; at + last < end; at += LANES) {
      const likely = v128.and(i8x16.eq(v128.load(at + second), seconds), i8x16.eq(v128.load(at + last), lasts));
      for (let lanes = i8x16.bitmask(likely); lanes !== 0; lanes &= lanes - 1) {
        const start = at + ctz(lanes);
        if (start + last < end && this.isAt(start)) return start;
      }
    }
    return end;
  }
}
