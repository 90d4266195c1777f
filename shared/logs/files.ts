import { basename } from 'node:path';
import { InputError } from '../errors.ts';
import { displayName, peek, STANDARD_INPUT, utf8Chunks } from '../files/decode.ts';
import { DEEPEST, nestsTooDeep, TOO_DEEP } from '../files/limits.ts';
import { linesOf } from '../files/lines.ts';
import { filesAt } from '../files/paths.ts';
import type { LogListener } from '../snapshot/log.ts';
import { parseJson } from '../text.ts';
import { emitterOfStream, isBlank, type Unwrapped, unwrap } from './envelope.ts';
import { assemblingByContainer } from './formats/containers.ts';
import { dating } from './formats/dating.ts';
import { isExport, readExport } from './formats/exports.ts';
import type { Entry } from './formats/spread-records.ts';
import { droppingStrangers } from './formats/strangers.ts';
import { type Skimmer, skimmerFor } from './skim/skim.ts';
import { skimmedText } from './skim/two-threads.ts';

const HEAD_BYTES = 2048;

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
  const skimmer = skimmerFor({ routinePhrases: listener.routinePhrases, until });

  /** Returns false for a file with content of which nothing could be read. */
  async function readFile(file: string): Promise<boolean> {
    let blank = true;
    let understood = false;

    function add({ record }: Entry): void {
      const { time, structured } = record;
      understood ||= structured;
      if (time !== undefined) {
        if (time > until) return;
        summary.from = Math.min(summary.from ?? time, time);
        summary.to = Math.max(summary.to ?? time, time);
      }
      if (listener.add(record)) understood = true;
    }

    const stages = assemblingByContainer(droppingStrangers(dating({ add, end() {} }, until)));
    // A node's own files are named after the container.
    const owner = emitterOfStream(basename(file));
    await eachLine(file, skimmer, (unwrapped) => {
      blank &&= isBlank(unwrapped);
      unwrapped.emitter = owner ?? unwrapped.emitter;
      stages.add(unwrapped);
    });
    stages.end();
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

async function eachLine(file: string, skimmer: Skimmer, take: (line: Unwrapped) => void): Promise<void> {
  const name = displayName(file);
  const content = await peek(utf8Chunks(file), HEAD_BYTES);
  if (isExport(content.head.toString())) return (await readExport(content.chunks, name)).forEach(take);

  function takeLines(texts: string[]): void {
    for (const text of texts) {
      for (const line of linesOf(text)) {
        const unwrapped = unwrap(line);
        if (isTooDeep(unwrapped)) throw new InputError(`${name} has a line that ${TOO_DEEP}`);
        take(unwrapped);
      }
    }
  }
  for await (const texts of skimmedText(file, content, skimmer)) takeLines(texts);
}

const isTooDeep = ({ line }: Unwrapped): boolean =>
  typeof line === 'string' && line.length > 2 * DEEPEST && /^[{[].*[}\]]$/.test(line) && nestsTooDeep(parseJson(line));
