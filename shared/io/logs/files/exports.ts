/** What the AWS CLI, the CloudWatch console and Logs Insights save: one document, not lines. */
import { InputError, messageOf } from '../../../base/errors.ts';
import { isRecord } from '../../../base/json.ts';
import { clip, oneLine } from '../../../base/text.ts';
import { textOf } from '../../files/decode.ts';
import { jsonValues } from '../../files/json.ts';
import { withoutSurroundings, withPlainSpaces } from '../../files/pasted.ts';
import { isBlank, type Unwrapped, unwrap, unwrapEvent, unwrapObject } from '../parse/envelope.ts';
import { csvRows, isCsv } from './csv.ts';

/** An export is read whole, because it may have to be put in order. */
const MAX_MEGABYTES = 128;

const JSON_EXPORT =
  /^\s*(?:\[\s*[{["\]]|\{\s*"(?:events|searchedLogStreams|next\w*Token|results|statistics|queryLanguage)"\s*:)/;

export const isExport = (head: string): boolean => JSON_EXPORT.test(bare(head)) || isCsv(head);

const bare = (pasted: string): string => withoutSurroundings(withPlainSpaces(pasted));

/** The export's events, oldest first. */
export async function readExport(chunks: AsyncIterable<string>, name: string): Promise<Unwrapped[]> {
  const text = bare(await textOf(chunks, name, MAX_MEGABYTES));
  const format = JSON_EXPORT.test(text) ? 'JSON' : 'CSV';
  let rows: unknown[];
  try {
    rows = format === 'JSON' ? jsonValues(text, name).flatMap(rowsIn) : await csvRows(text);
  } catch (cause) {
    if (cause instanceof InputError) throw cause;
    throw new InputError(`${name} is not a valid ${format} export: ${clip(oneLine(messageOf(cause)), 200)}`, { cause });
  }

  const events = rows.map(eventOf);
  if (events.length > 0 && events.every(isBlank))
    throw new InputError(`${name} is an export whose messages are all empty`);
  // Logs Insights puts the newest first, unless the query says otherwise.
  const newestFirst = (events[0]?.time ?? 0) > (events.at(-1)?.time ?? Number.POSITIVE_INFINITY);
  return newestFirst ? events.reverse() : events;
}

function rowsIn(document: unknown): unknown[] {
  const rows = isRecord(document) ? (document.events ?? document.results) : document;
  return Array.isArray(rows) ? rows : [document];
}

function eventOf(row: unknown): Unwrapped {
  if (typeof row === 'string') return unwrap(row);
  // `get-query-results` gives a row as a list of cells.
  const columns: unknown = Array.isArray(row)
    ? Object.fromEntries(
        row.filter(isRecord).flatMap(({ field, value }) => (typeof field === 'string' ? [[field, value]] : [])),
      )
    : row;
  if (!isRecord(columns)) return { line: String(row) };

  // A query may pick the shipper's columns, or the record's own, instead of the whole message.
  const picked = columns.log ?? ('level' in columns ? columns : columns.message);
  const event = unwrapEvent(columns) ?? ('@timestamp' in columns && unwrapEvent({ ...columns, '@message': picked }));
  const unwrapped =
    event || (typeof picked === 'string' && !('log' in columns) ? unwrap(picked) : unwrapObject(columns));
  const { 'kubernetes.pod_name': pod, 'kubernetes.container_name': container } = columns;
  if (typeof pod === 'string' && pod) {
    unwrapped.emitter ??= { pod, container: typeof container === 'string' ? container : undefined };
  }
  return unwrapped;
}
