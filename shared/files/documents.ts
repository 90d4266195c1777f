import { parseAllDocuments } from 'yaml';
import { InputError, messageOf } from '../errors.ts';
import { parseJson } from '../text.ts';

/** The documents in a JSON or YAML text. Several JSON values in a row are what `kubectl get -o json >>` leaves. */
export function parseDocuments(text: string, name: string): unknown[] {
  const json = /^\s*[{[]/.test(text) ? jsonValues(text) : undefined;
  if (json) return json;

  try {
    return parseAllDocuments(text.replace(/\r\n?/g, '\n'), { merge: true }).map((document) => {
      if (document.errors[0]) throw document.errors[0];
      return document.toJS();
    });
  } catch (cause) {
    const problem = messageOf(cause).split('\n')[0]?.replace(/:$/, '');
    throw new InputError(`${name} is not valid JSON or YAML: ${problem}`, { cause });
  }
}

function jsonValues(text: string): unknown[] | undefined {
  const whole = parseJson(text);
  if (whole !== undefined) return [whole];
  const values = text.split(/(?<=\})\s*\n(?=\{)/).map(parseJson);
  return values.includes(undefined) ? undefined : values;
}
