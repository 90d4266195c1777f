import { codeOf } from '../shared/errors.ts';

export interface Terminal {
  /** Results. */
  out(text: string): void;
  /** Progress, warnings and errors. */
  err(text: string): void;
  columns?: number;
  colour?: boolean;
}

export const EXIT = { clean: 0, faultFound: 1, couldNotRun: 2 } as const;

export function processTerminal(): Terminal {
  const { stdout, stderr } = process;
  // `karpwatch audit | head` closes the pipe early, which is no failure.
  stdout.on('error', (error) => {
    if (codeOf(error) !== 'EPIPE') throw error;
  });
  return {
    out: (text) => stdout.write(text),
    err: (text) => stderr.write(text),
    columns: stdout.columns,
    colour: stdout.isTTY && stdout.hasColors(),
  };
}
