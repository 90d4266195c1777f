import { Command, CommanderError } from 'commander';
import { InputError, messageOf } from '../shared/errors.ts';
import { oneLine } from '../shared/text.ts';
import { VERSION } from '../shared/version.ts';
import { addAudit } from './audit.ts';
import { addDoctor } from './doctor.ts';
import { addExplain } from './explain.ts';
import { addHistory } from './history.ts';
import { addOnboard } from './onboard.ts';
import { addPreflight } from './preflight.ts';
import { addReplay } from './replay.ts';
import { addSilenceCommand } from './silence.ts';
import { addSnapshot } from './snapshot.ts';
import { addStatus } from './status.ts';
import { addSubscribe } from './subscribe.ts';
import { EXIT, type Terminal } from './terminal.ts';

const errorLine = (message: string): string => `karpwatch: ${oneLine(message)}\n`;

export function buildProgram(terminal: Terminal, exit: (code: number) => void): Command {
  const program = new Command('karpwatch')
    .description('Tells you what is broken in Karpenter, why, and the command that fixes it.')
    .version(VERSION)
    .exitOverride()
    .configureOutput({
      writeOut: terminal.out,
      writeErr: terminal.err,
      outputError: (message, write) => write(errorLine(message.replace(/^error: /, ''))),
    });
  addAudit(program, terminal, exit);
  addExplain(program, terminal);
  addPreflight(program, terminal, exit);
  addSnapshot(program, terminal);
  addStatus(program, terminal);
  addSilenceCommand(program, terminal);
  addSubscribe(program, terminal);
  addHistory(program, terminal, exit);
  addReplay(program, terminal);
  addOnboard(program, terminal);
  addDoctor(program, terminal, exit);
  return program;
}

/** Runs one command line, and returns its exit code. */
export async function run(args: string[], terminal: Terminal): Promise<number> {
  let exitCode: number = EXIT.clean;
  try {
    await buildProgram(terminal, (code) => {
      exitCode = code;
    }).parseAsync(args, { from: 'user' });
    return exitCode;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.clean : EXIT.couldNotRun;
    terminal.err(errorLine(error instanceof InputError ? error.message : `unexpected error: ${messageOf(error)}`));
    return EXIT.couldNotRun;
  }
}
