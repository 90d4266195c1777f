/** What input may cost. docs/files.md states these. */

export const MEGABYTE = 2 ** 20;

/** The longest line of a log, and the longest record that is rebuilt from pieces. */
export const MAX_LINE_LENGTH = 4 * MEGABYTE;
/** A log that repeats one line packs about 300 to 1. Deflate cannot pass 1,032. */
export const GZIP_RATIO = 500;
/** Several times the depth of a CRD's schema, and far from what overflows a recursive reader's stack. */
export const MAX_DEPTH = 200;
/** Parsed YAML takes about a hundred times its size in memory. */
export const YAML_MEGABYTES = 16;
export const MAX_ALIASES = 1000;

export const TOO_DEEP = `nests deeper than the limit of ${MAX_DEPTH} levels`;

/** True also of a value that contains itself. */
export function nestsTooDeep(value: unknown, room = MAX_DEPTH): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (room === 0) return true;
  // Every record of a log comes through here, and this loop allocates nothing.
  for (const key in value) if (nestsTooDeep((value as Record<string, unknown>)[key], room - 1)) return true;
  return false;
}
