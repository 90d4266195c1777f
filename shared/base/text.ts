export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** `a, b and c`, or `a, b and 7 more`. */
export function listed(names: readonly string[], most = 6): string {
  const shown = names.length > most ? [...names.slice(0, most), `${names.length - most} more`] : names;
  return shown.length > 1 ? `${shown.slice(0, -1).join(', ')} and ${shown.at(-1)}` : shown.join('');
}

export function clip(text: string, length: number): string {
  if (text.length <= length) return text;
  // Half of a surrogate pair is not valid text, and SNS refuses it.
  return `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** Makes outside text one line that cannot move a terminal's cursor or reverse what follows it. */
export const oneLine = (text: string): string => text.replace(/[\s\p{Cc}\p{Cs}\p{Bidi_Control}]+/gu, ' ').trim();

/** Makes a command safe to show. Unlike `oneLine`, it keeps every space, as those in quotes matter. */
export const printable = (command: string): string => command.replace(/[\p{Cc}\p{Bidi_Control}]/gu, '?');
