/** Names with wildcards, as routes, silences and the choice of clusters use them. */

/** Whether `text` matches a pattern in which `*` is a wildcard. Unlike a regular expression, it cannot backtrack. */
function fitsPattern(text: string, pattern: string): boolean {
  const [first = '', ...middle] = pattern.split('*');
  const last = middle.pop();
  if (last === undefined) return text === pattern;
  if (!text.startsWith(first)) return false;
  let position = first.length;
  for (const part of middle) {
    const found = text.indexOf(part, position);
    if (found < 0) return false;
    position = found + part.length;
  }
  return text.length - position >= last.length && text.endsWith(last);
}

/** Whether one of a thing's names matches one of the patterns. With no patterns set, everything does. */
export const matchesAny = (
  names: readonly (string | null | undefined)[],
  patterns?: string | readonly string[],
): boolean =>
  patterns === undefined ||
  [patterns].flat().some((pattern) => names.some((name) => typeof name === 'string' && fitsPattern(name, pattern)));

export const matchesTags = (tags: Record<string, string>, wanted: Record<string, readonly string[]>): boolean =>
  Object.entries(wanted).every(([key, patterns]) => matchesAny([tags[key]], patterns));
