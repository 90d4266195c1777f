import { readLogFiles } from '../../../../shared/io/logs/files/read-log-files.ts';
import { fileWith } from '../../../support/command-line.ts';

/** The empty phrase is in every line, so the prefilter drops none. */
export const EVERY_LINE = [''];

/** With `known`, the reader is told that a rule knows each record. */
export async function readLog(content, { until, routinePhrases = EVERY_LINE, name, known = false } = {}) {
  const records = [];
  const add = ({ text, time, level, commit, fields }) => records.push({ text, time, level, commit, fields }) && known;
  const { from, to, times } = await readLogFiles(
    [fileWith(content, name)],
    { add, phrases: [], routinePhrases },
    { until, warn() {} },
  );
  return { records, from, to, times };
}

export const recordsOf = async (content, options) => (await readLog(content, options)).records;

export const textsOf = async (content, options) => (await recordsOf(content, options)).map(({ text }) => text);
