/** Undoes what a terminal, a browser or a chat does to text on its way into a file. */

/** A code fence, a shell prompt, a comment, or what kubectl prints on standard error. */
const PREAMBLE = /^(?:```|\$ |\/\/|Warning: |[WE]\d{4} \d)/;
const MAX_PREAMBLE_LINES = 100;

export const withPlainSpaces = (text: string): string =>
  text.includes('\u00a0') ? text.replaceAll('\u00a0', ' ') : text;

/** Blanks the lines around a document, so that its own keep their numbers. */
export function withoutSurroundings(text: string): string {
  const head = text.split('\n', MAX_PREAMBLE_LINES);
  const preamble = head.slice(
    0,
    Math.max(
      0,
      head.findIndex((line) => line.trim() !== '' && !PREAMBLE.test(line)),
    ),
  );
  const start = preamble.reduce((length, line) => length + line.length + 1, 0);
  const end = text.trimEnd().endsWith('\n```') ? text.lastIndexOf('```') : text.length;
  return '\n'.repeat(preamble.length) + text.slice(start, end);
}
