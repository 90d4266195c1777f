import * as z from 'zod';
import { InputError } from '../../base/errors.ts';
import { iso } from '../../base/time.ts';
import { historyItem } from '../../core/decision/outbox-item.ts';
import { inForce, type Silence, silenceSchema } from '../../core/findings/silence.ts';
import { type EntryOf, FLEET_CHAIN } from '../../core/history/entry.ts';
import { documents } from './documents.ts';
import { enqueue } from './outbox.ts';
import { retryingConflicts, type Table } from './table.ts';

/** All active silences are in one row, so that an audit reads them in the same call as its cluster's record. */
export const SILENCE_LIST = 'all';

export const silenceLists = documents('silences', z.object({ revision: z.int(), silences: z.array(silenceSchema) }));

export const listSilences = async (table: Table, now: number): Promise<Silence[]> =>
  inForce((await silenceLists.get(table, SILENCE_LIST))?.silences ?? [], now);

type SilenceAction = Omit<EntryOf<'silence'>, 'type' | 'at'>;

/** The change and its history entry are one write. */
const amend = (table: Table, now: number, decide: (silences: Silence[]) => SilenceAction): Promise<Silence> =>
  retryingConflicts(async () => {
    const list = await silenceLists.get(table, SILENCE_LIST);
    const current = inForce(list?.silences ?? [], now);
    const act = decide(current);
    const others = current.filter(({ id }) => id !== act.silence.id);
    const silences = act.action === 'added' ? [...others, act.silence] : others;
    const revision = (list?.revision ?? 0) + 1;
    await table.write([
      silenceLists.put(SILENCE_LIST, { revision, silences }, revision),
      enqueue(historyItem(FLEET_CHAIN, { type: 'silence', at: iso(now), ...act })),
    ]);
    return act.silence;
  });

export const addSilence = (table: Table, silence: Silence): Promise<Silence> =>
  amend(table, Date.parse(silence.createdAt), () => ({
    action: 'added',
    author: silence.author,
    reason: silence.reason,
    silence,
  }));

export const removeSilence = (
  table: Table,
  id: string,
  { now, author, reason }: { now: number } & Pick<SilenceAction, 'author' | 'reason'>,
): Promise<Silence> =>
  amend(table, now, (silences) => {
    const silence = silences.find((one) => one.id === id);
    if (!silence) throw new InputError(`no silence ${id} is active; karpwatch silence list shows the active ones`);
    return { action: 'removed', author, reason, silence };
  });
