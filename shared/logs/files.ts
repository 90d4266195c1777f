import { stripVTControlCharacters } from 'node:util';
import { InputError } from '../errors.ts';
import { displayName, lineBatches, STANDARD_INPUT } from '../files/decode.ts';
import { filesAt } from '../files/paths.ts';
import type { LogListener } from '../snapshot/log.ts';
import { unwrap } from './envelope.ts';
import { parseLine } from './line.ts';

const LONGEST_LINE = 4 * 2 ** 20;

export interface LogFiles {
  names: string[];
  from?: number;
  to?: number;
}

/** Streams log files to `listener`, leaving out what was logged after `until`. */
export async function readLogFiles(
  paths: string[],
  listener: LogListener,
  { until = Number.POSITIVE_INFINITY, warn }: { until?: number; warn(message: string): void },
): Promise<LogFiles> {
  const summary: LogFiles = { names: paths.map(displayName) };

  /** Returns false for a file with content of which nothing could be read. */
  async function readFile(file: string): Promise<boolean> {
    let blank = true;
    let understood = false;
    let time: number | undefined;
    for await (const lines of lineBatches(file, LONGEST_LINE)) {
      for (const line of lines) {
        if (line.trim() === '') continue;
        blank = false;
        const record = parseLine(unwrap(line.includes('\x1b') ? stripVTControlCharacters(line) : line));
        understood ||= record.structured;
        // A line with no time, such as a stack frame, belongs to the record before it.
        time = record.time ?? time;
        if (time !== undefined) {
          if (time > until) continue;
          summary.from = Math.min(summary.from ?? time, time);
          summary.to = Math.max(summary.to ?? time, time);
        }
        if (listener.add({ ...record, time })) understood = true;
      }
    }
    return blank || understood;
  }

  for (const path of paths) {
    const files = path === STANDARD_INPUT ? [path] : await filesAt(path, /./, 'file');
    const strangers: string[] = [];
    for (const file of files) if (!(await readFile(file))) strangers.push(file);
    if (strangers.length === files.length) {
      throw new InputError(
        `${displayName(path)} holds no line that reads as a Karpenter log; expected what kubectl logs prints`,
      );
    }
    for (const file of strangers) warn(`skipped ${file}, in which no line reads as a Karpenter log`);
  }
  return summary;
}
