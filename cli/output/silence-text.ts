import { readableTime } from '../../shared/base/time.ts';
import type { Silence } from '../../shared/core/findings/silence.ts';
import { columns } from './columns.ts';

export const matchText = ({ match }: Silence): string =>
  Object.entries(match)
    .flatMap(([key, value]) => (value === undefined ? [] : `${key} ${value}`))
    .join(', ');

export const silenceTable = (silences: Silence[]): string[] =>
  columns([
    ['SILENCE', 'COVERS', 'ENDS', "OWNER'S TOPIC", 'AUTHOR', 'REASON'],
    ...silences.map((silence) => [
      silence.id,
      matchText(silence),
      readableTime(silence.endsAt),
      silence.ownerTopic ? 'muted' : '',
      silence.author,
      silence.reason,
    ]),
  ]);
