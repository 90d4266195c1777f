/** Turns a container's lines into its records, which runtimes may have split and pasting may have joined. */
import type { LogRecord } from '../../../core/model/log.ts';
import { joiningContinuations } from './continuations.ts';
import { rejoiningCutLines } from './cut-lines.ts';
import { type Unwrapped, unwrap } from './envelope.ts';
import { splittingJoinedLines } from './joined-lines.ts';
import { type EmittedRecord, parsingMultilineRecords } from './multiline.ts';
import type { Stage } from './stage.ts';
import { inferringTimestamps } from './timestamps.ts';

export const assembling = (next: Stage<EmittedRecord>): Stage<Unwrapped> =>
  rejoiningCutLines(splittingJoinedLines(parsingMultilineRecords(joiningContinuations(next))));

/** The records in one container's lines: oldest first, bare or enveloped. A line in no known form is a record too. */
export function recordsIn(lines: Iterable<string>): LogRecord[] {
  const records: LogRecord[] = [];
  const stages = assembling(
    inferringTimestamps({
      add: ({ record: { text, time, level, fields, commit } }) => records.push({ text, time, level, fields, commit }),
      end() {},
    }),
  );
  for (const line of lines) stages.add(unwrap(line.replace(/^\ufeff|\r$/g, '')));
  stages.end();
  return records;
}
