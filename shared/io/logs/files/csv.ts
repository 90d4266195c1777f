/** A log export in CSV, as it was downloaded or as a spreadsheet saved it again. */
import { linesOf } from '../../files/lines.ts';

/** A title, a code fence or Excel's `sep=` may come first. */
const MAX_LINES_ABOVE = 10;
const MAX_HEAD_LENGTH = 4096;
const COLUMN_NAME = /^[\w@.$/ -]*$/;
const LINE_COLUMNS = ['@message', 'message', 'log'];
const TIME_COLUMNS = ['@timestamp', 'timestamp'];
const KNOWN_COLUMNS = [...LINE_COLUMNS, ...TIME_COLUMNS, '@logStream', 'logStreamName'];
/** A cell that contains a JSON record, or a console record's fields, with its quotes doubled. */
const QUOTED_RECORD = /\{""[\w@]+"":/;

interface Header {
  /** Counted from 1. */
  line: number;
  delimiter: string;
  columns: string[];
}

/** True also where the header is missing: read as lines, the records would lose their levels and times unnoticed. */
export const isCsv = (head: string): boolean => headerIn(head) !== undefined || QUOTED_RECORD.test(head);

export async function csvRows(text: string): Promise<unknown[]> {
  const header = headerIn(text.slice(0, MAX_HEAD_LENGTH));
  if (!header) throw new Error('no header row names a column @message, message or log');
  const { parse } = await import('csv-parse/sync');
  // What is above the header is blanked, so that errors give the file's own line numbers.
  const table = text.replace(
    RegExp(`^(?:[^\\r\\n]*(?:\\r\\n|\\r(?!\\n)|\\n)){${header.line}}`),
    '\n'.repeat(header.line),
  );
  return parse(table, {
    columns: header.columns,
    delimiter: header.delimiter,
    record_delimiter: ['\r\n', '\n', '\r'],
    skip_empty_lines: true,
    trim: true,
  });
}

function headerIn(head: string): Header | undefined {
  const lines = linesOf(head);
  const first = lines.findIndex((line) => line.trim() !== '');
  for (const [index, line] of lines.slice(0, first + MAX_LINES_ABOVE + 1).entries()) {
    const delimiter = /[,;\t]/.exec(line)?.[0] ?? ',';
    const columns = line.split(delimiter).map(columnName);
    const has = (names: string[]): boolean => columns.some((column) => names.includes(column));
    // Further down, a word such as `message` may be a line of a log.
    const isHeader = has(LINE_COLUMNS) && (index === first || has(TIME_COLUMNS));
    if (isHeader && columns.every((column) => COLUMN_NAME.test(column))) return { line: index + 1, delimiter, columns };
  }
  return undefined;
}

function columnName(cell: string): string {
  const name = cell.replaceAll('"', '').trim();
  return KNOWN_COLUMNS.find((known) => known.toLowerCase() === name.toLowerCase().replaceAll(' ', '')) ?? name;
}
