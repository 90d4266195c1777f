import { redact } from '../../base/redact.ts';

export const UNREAD_REASONS = [
  'not-given', // no source was named, or the dump holds nothing of this kind
  'unreachable', // no answer from the endpoint
  'unauthorized', // the cluster does not know the caller
  'denied', // RBAC or IAM refused the read
  'missing', // there is no such log group
  'silent', // the log group holds nothing from the controller
  'failed',
] as const;

export type UnreadReason = (typeof UNREAD_REASONS)[number];

export interface Unread {
  ok: false;
  reason: UnreadReason;
  /** The server's own words, which may be the evidence: a broken conversion webhook fails a list. */
  detail: string;
}

/** What was read, or why it was not. A failed list is never an empty list. */
export type Read<T> = { ok: true; value: T } | Unread;

export const read = <T>(value: T): Read<T> => ({ ok: true, value });

export const unread = (reason: UnreadReason, detail: string): Unread => ({ ok: false, reason, detail: redact(detail) });

/** For evidence that only adds detail. A verdict must never rest on the emptiness of this list. */
export const itemsIfRead = <T>(list: Read<T[]>): T[] => (list.ok ? list.value : []);

export const narrowed = <T>(list: Read<T[]>, keep: (item: T) => boolean): Read<T[]> =>
  list.ok ? read(list.value.filter(keep)) : list;
