import { InputError } from '../../base/errors.ts';
import { MAX_DEPTH, TOO_DEEP } from './limits.ts';

const [QUOTE, BACKSLASH, OPEN_BRACE, CLOSE_BRACE, OPEN_BRACKET, CLOSE_BRACKET] = Buffer.from('"\\{}[]');

/**
 * The JSON values in a text. Several in a row are what `kubectl get -o json >>` leaves.
 * Throws a SyntaxError if it contains anything else.
 */
export function jsonValues(text: string, name: string): unknown[] {
  const values: unknown[] = [];
  let start = 0;
  let depth = 0;
  let quoted = false;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (quoted) {
      if (code === BACKSLASH) at++;
      else if (code === QUOTE) quoted = false;
    } else if (code === QUOTE) {
      quoted = true;
    } else if (code === OPEN_BRACE || code === OPEN_BRACKET) {
      if (++depth > MAX_DEPTH) throw new InputError(`${name} ${TOO_DEEP}`);
    } else if ((code === CLOSE_BRACE || code === CLOSE_BRACKET) && --depth === 0) {
      values.push(JSON.parse(text.slice(start, at + 1).replace(/^\s*---/, '')));
      start = at + 1;
    }
  }
  if (depth > 0) throw new SyntaxError('it ends in the middle of a value, as if cut short');
  if (text.slice(start).trim() !== '') throw new SyntaxError('other text follows its last value');
  return values;
}
