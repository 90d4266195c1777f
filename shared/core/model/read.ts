import { redact } from '../../base/redact.ts';

export const UNREAD_REASONS = [
  'not-given', // no source was named, or the dump contains nothing of this kind
  'unreachable', // no answer from the endpoint
  'unauthorized', // the cluster does not know the caller
  'denied', // RBAC or IAM refused the read
  'missing', // there is no such log group
  'silent', // the log group contains nothing from the controller
  'failed',
] as const;

export type UnreadReason = (typeof UNREAD_REASONS)[number];

/** The cases that code tells apart within a reason, so that `detail` can be reworded. Never stored or published. */
export type UnreadCode = 'http-error' | 'relay-too-old' | 'via-relay' | 'no-such-group' | 'group-too-large';

export interface Unread {
  ok: false;
  reason: UnreadReason;
  /** The server's own message, which may be the evidence: a broken conversion webhook fails a list. */
  detail: string;
  code?: UnreadCode;
}

/** What was read, or why it was not. A failed list is never an empty list. */
export type Read<T> = { ok: true; value: T } | Unread;

export const read = <T>(value: T): Read<T> => ({ ok: true, value });

export const unread = (reason: UnreadReason, detail: string, code?: UnreadCode): Unread => ({
  ok: false,
  reason,
  detail: redact(detail),
  ...(code && { code }),
});

/** Saved dumps and relay replies carry no code. In both formats, an API server's error starts with its HTTP status. */
export const restoreUnread = (reason: UnreadReason, detail: string): Unread =>
  unread(reason, detail, detail.startsWith('HTTP') ? 'http-error' : undefined);

/** For evidence that only adds detail. A verdict must never depend on the emptiness of this list. */
export const itemsIfRead = <T>(list: Read<T[]>): T[] => (list.ok ? list.value : []);

export const narrowed = <T>(list: Read<T[]>, keep: (item: T) => boolean): Read<T[]> =>
  list.ok ? read(list.value.filter(keep)) : list;
