import { describe, expect, test } from 'vitest';
import { parseDocuments } from '../../../shared/io/files/documents.ts';

describe.for([
  ['JSON', '{\n  "kind": "Pod",\n  "spec": {"nodeName": "a"}\n}\n'],
  ['YAML', 'kind: Pod\nspec:\n  nodeName: a\n'],
])('%s reads the same', ([, text]) => {
  test.for([
    ['in a code fence', `\`\`\`text\n${text}\`\`\`\n`],
    ["after the command and kubectl's warning", `$ kubectl get pod a\nWarning: v1beta1 is deprecated\n${text}`],
    ['with no-break spaces', text.replaceAll(' ', '\u00a0')],
    ['with CRLF', text.replaceAll('\n', '\r\n')],
  ])('%s', ([, pasted]) => {
    expect(parseDocuments(pasted, 'dump')).toEqual([{ kind: 'Pod', spec: { nodeName: 'a' } }]);
  });
});

test('an error gives the line as the file numbers it', () => {
  expect(() => parseDocuments('```\na: 1\n\tb: 2\n```', 'dump')).toThrow(
    /^dump is not valid JSON or YAML: .* at line 3/,
  );
});

test('YAML timestamps stay text, merge keys are applied, and unknown tags are ignored', () => {
  const text = 'a: &a {at: 2026-01-02T03:04:05Z}\nb: {<<: *a, on: no}\nc: !Ref d\ne: !If [f]';
  const a = { at: '2026-01-02T03:04:05Z' };
  expect(parseDocuments(text, 'dump')).toEqual([{ a, b: { ...a, on: 'no' }, c: 'd', e: ['f'] }]);
});
