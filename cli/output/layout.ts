/** The shapes that the commands' text output shares. */
import { styleText } from 'node:util';
import { hang, wrap } from '../../shared/app/delivery/plain-text.ts';
import type { Terminal } from './terminal.ts';

/** With a blank line between them. An empty one is left out. */
export const paragraphs = (all: string[][]): string =>
  `${all
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join('\n'))
    .join('\n\n')}\n`;

/** Nothing at all if there are no items. */
export const titledList = (title: string, items: string[], width: number): string[] =>
  items.length > 0 ? [title, ...items.flatMap((item) => hang('  - ', wrap(item, width - 4)))] : [];

export const paint = (
  style: Parameters<typeof styleText>[0],
  text: string,
  { colour }: Pick<Terminal, 'colour'>,
): string => (colour ? styleText(style, text, { validateStream: false }) : text);
