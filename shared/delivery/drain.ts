import type { Letter, Mailbox, Store } from '../store/store.ts';

export type Sender = (letter: Letter) => Promise<void>;

/**
 * Sends what a mailbox is owed, in order, and returns how many letters that was. A letter is marked only after
 * it is sent, so a failure or a crash can repeat one but never lose one.
 */
export async function drain(store: Store, mailbox: Mailbox, send: Sender): Promise<number> {
  const letters = await store.owed(mailbox);
  for (const letter of letters) {
    await send(letter);
    await store.markSent(letter);
  }
  return letters.length;
}
