/** Limits on input files. docs/reference/inputs.md states them, so change both together. */

export const MEGABYTE = 2 ** 20;

/** The longest line of a log, and the longest record that is rebuilt from partial lines. */
export const MAX_LINE_LENGTH = 4 * MEGABYTE;
/** A log that repeats one line packs about 300 to 1. Deflate cannot pass 1,032. */
export const MAX_GZIP_RATIO = 500;
/** Several times the depth of a CRD's schema, and far from what overflows a recursive reader's stack. */
export const MAX_DEPTH = 200;
/** YAML is much slower to parse than JSON, and takes more memory. */
export const MAX_YAML_MEGABYTES = 16;
export const MAX_ALIASES = 1000;

export const TOO_DEEP = `nests deeper than the limit of ${MAX_DEPTH} levels`;

/** True also of a value that contains itself. */
export function nestsTooDeep(value: unknown, levelsLeft = MAX_DEPTH): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (levelsLeft === 0) return true;
  // Every record of a log comes through here, and this loop allocates nothing.
  for (const key in value) if (nestsTooDeep((value as Record<string, unknown>)[key], levelsLeft - 1)) return true;
  return false;
}
