/** Just enough HCL, laid out as `terraform fmt` would. */

/** Expressions by name. One that is itself a body is written as an object. */
export interface Body {
  [name: string]: string | Body;
}

/** In HCL, `${` and `%{` start a template even inside quotes. */
export const quoted = (text: string): string => JSON.stringify(text).replace(/([$%])\{/g, '$1$1{');

const indented = (text: string): string => text.replace(/^(?=.)/gm, '  ');

/** One-line attributes come first, with their signs aligned. */
function braces(body: Body, blocks: string[] = []): string {
  const lines = Object.entries(body).filter((entry): entry is [string, string] => typeof entry[1] === 'string');
  const width = Math.max(...lines.map(([name]) => name.length));
  const parts = [
    lines.map(([name, value]) => `${name.padEnd(width)} = ${value}`).join('\n'),
    ...Object.entries(body).flatMap(([name, value]) => (typeof value === 'string' ? [] : `${name} = ${braces(value)}`)),
    ...blocks,
  ];
  return `{\n${indented(parts.filter(Boolean).join('\n\n'))}\n}`;
}

export const block = ([type, ...labels]: string[], body: Body, ...blocks: string[]): string =>
  [type, ...labels.map(quoted), braces(body, blocks)].join(' ');
