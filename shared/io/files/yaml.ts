import { Composer, CST, type Document, isScalar, Lexer, LineCounter, Parser, visit } from 'yaml';
import { InputError } from '../../base/errors.ts';
import { MAX_ALIASES, MAX_DEPTH, MEGABYTE, nestsTooDeep, TOO_DEEP, YAML_MEGABYTES } from './limits.ts';

/** The parser's stack also holds the document and the scalar at hand. */
const MAX_STACK_DEPTH = MAX_DEPTH + 2;

/** The documents in a YAML text. Throws an InputError past a limit, and another error if it is not YAML. */
export function yamlDocuments(text: string, name: string): unknown[] {
  if (text.length > YAML_MEGABYTES * MEGABYTE) {
    throw new InputError(`${name} is over the limit of ${YAML_MEGABYTES} MB for YAML; use kubectl get -o json`);
  }
  const lines = new LineCounter();
  lines.addNewLine(0);
  function fail(problem: string, offset: number): never {
    const { line, col } = lines.linePos(offset);
    throw new SyntaxError(`${problem} at line ${line}, column ${col}`);
  }

  function* tokens(): Generator<CST.Token> {
    const parser = new Parser(lines.addNewLine);
    let aliases = 0;
    let scalar = false;
    for (const lexeme of new Lexer().lex(text.replace(/\r\n?/g, '\n'))) {
      for (const token of parser.next(lexeme)) yield token.type === 'error' ? fail(token.message, token.offset) : token;
      if (parser.stack.length > MAX_STACK_DEPTH) throw new InputError(`${name} ${TOO_DEEP}`);
      if (!scalar && lexeme.startsWith('*') && ++aliases > MAX_ALIASES) {
        throw new InputError(`${name} has more than the limit of ${MAX_ALIASES} YAML aliases`);
      }
      scalar = lexeme === CST.SCALAR;
    }
    yield* parser.end();
  }

  // The library's own check for repeated keys takes quadratic time.
  const composer = new Composer({ merge: true, uniqueKeys: false, logLevel: 'error' });
  return Array.from(composer.compose(tokens()), (document) => {
    const [error] = document.errors;
    if (error) fail(error.message, error.pos[0]);
    const repeated = repeatedKeyIn(document);
    if (repeated !== undefined) fail('Map keys must be unique', repeated);
    return dataOf(document, name);
  });
}

function repeatedKeyIn(document: Document): number | undefined {
  let offset: number | undefined;
  visit(document, {
    Map(_, { items }) {
      const seen = new Set<unknown>();
      for (const { key } of items) {
        if (!isScalar(key)) continue;
        if (seen.has(key.value)) offset ??= key.range?.[0];
        seen.add(key.value);
      }
    },
  });
  return offset;
}

function dataOf(document: Document, name: string): unknown {
  let data: unknown;
  try {
    data = document.toJS({ maxAliasCount: MAX_ALIASES });
  } catch (cause) {
    if (!(cause instanceof ReferenceError && cause.message.startsWith('Excessive alias count'))) throw cause;
    throw new InputError(`${name} has YAML aliases that expand past the limit of ${MAX_ALIASES} copies`, { cause });
  }
  if (nestsTooDeep(data)) throw new InputError(`${name} ${TOO_DEEP}`);
  return data;
}
