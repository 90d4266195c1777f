/** What each destination is owed. A letter is deleted only after it is sent. */

import { idOf } from '../../base/hash.ts';
import type { Letter, Mailbox } from '../../core/decision/outbox-item.ts';
import { letterSchema } from '../../core/decision/outbox-item.ts';
import { documents } from './documents.ts';
import type { Change, Table } from './table.ts';

export const letters = documents('outbox', letterSchema);

/** Hashed, so that no address can be the start of another. */
export const nameOf = ({ destination, address }: Mailbox): string => `${destination}#${idOf(address)}#`;

export const post = (letter: Letter): Change => letters.put(nameOf(letter) + letter.position, letter);
export const strike = (letter: Letter): Change => letters.remove(nameOf(letter) + letter.position);

/** Oldest first: the letters of one mailbox, or of all. One that cannot be read stays where it is. */
export const owed = async (table: Table, mailbox?: Mailbox): Promise<Letter[]> =>
  (await letters.list(table, mailbox && nameOf(mailbox))).found;

export const mailboxesOf = (all: readonly Letter[]): Mailbox[] => [
  ...new Map(
    all.map(({ destination, address }) => [nameOf({ destination, address }), { destination, address }]),
  ).values(),
];
