import { InputError, messageOf } from '../../base/errors.ts';
import { clip, oneLine } from '../../base/text.ts';
import { jsonValues } from './json.ts';
import { MEGABYTE } from './limits.ts';
import { withoutSurroundings, withPlainSpaces } from './pasted.ts';
import { yamlDocuments } from './yaml.ts';

/** The documents in a JSON or YAML text. */
export function parseDocuments(pasted: string, name: string): unknown[] {
  const text = withoutSurroundings(withPlainSpaces(pasted));
  try {
    return /^\s*[{[]/.test(text) ? bracketedDocuments(text, name) : yamlDocuments(text, name);
  } catch (cause) {
    if (cause instanceof InputError) throw cause;
    throw new InputError(`${name} is not valid JSON or YAML: ${clip(oneLine(messageOf(cause)), 200)}`, { cause });
  }
}

function bracketedDocuments(text: string, name: string): unknown[] {
  try {
    return jsonValues(text, name);
  } catch (error) {
    // A small file may be YAML in flow style. A large one is broken JSON, which the YAML parser is slow to refuse.
    if (error instanceof InputError || text.length > MEGABYTE) throw error;
    return yamlDocuments(text, name);
  }
}
