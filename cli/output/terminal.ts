import { isatty } from 'node:tty';
import { Option } from 'commander';
import { codeOf } from '../../shared/base/errors.ts';
import { oneLine } from '../../shared/base/text.ts';

export interface Terminal {
  /** Results. */
  out(text: string): void;
  /** Progress, warnings and errors. */
  err(text: string): void;
  columns?: number;
  colour?: boolean;
  /** Whether standard input is a keyboard. */
  interactive?: boolean;
}

export const EXIT = { clean: 0, faultFound: 1, couldNotRun: 2 } as const;

export type Format = 'text' | 'json';

export const formatOption = (description = 'how to print the result'): Option =>
  new Option('--format <format>', description).choices(['text', 'json']).default('text');

export const jsonText = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;

/** Long lines are hard to read, and short ones leave no room beside the labels. */
export const widthOf = ({ columns = 110 }: Pick<Terminal, 'columns'>): number => Math.max(60, Math.min(columns, 110));

export const errorLine = (message: string): string => `karpwatch: ${oneLine(message)}\n`;

export const warner =
  (terminal: Terminal) =>
  (message: string): void =>
    terminal.err(errorLine(`warning: ${message}`));

export function processTerminal(): Terminal {
  const { stdout, stderr } = process;
  // `karpwatch audit | head` closes the pipe early, which is no failure.
  stdout.on('error', (error) => {
    if (codeOf(error) === 'EPIPE') return;
    stderr.write(errorLine(`cannot write the output: ${error.message}`));
    process.exit(EXIT.couldNotRun);
  });
  return {
    out: (text) => stdout.write(text),
    err: (text) => stderr.write(text),
    interactive: isatty(0),
    columns: stdout.columns,
    colour: stdout.isTTY && stdout.hasColors(),
  };
}

/** Left to end by itself, Node would first finish compiling and collecting what will never run again. */
export async function exitOnceWritten(exitCode: number): Promise<never> {
  const { stdout, stderr } = process;
  await written(stdout);
  if (stderr.writableLength > 0) await written(stderr);
  process.exit(exitCode);
}

const written = (stream: NodeJS.WriteStream): Promise<unknown> => new Promise((done) => stream.write('', done));
