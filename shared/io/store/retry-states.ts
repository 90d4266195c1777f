import * as z from 'zod';
import { mailboxSchema } from '../../core/decision/outbox-item.ts';
import { documents } from './documents.ts';

const setbackSchema = mailboxSchema.extend({ error: z.string(), failures: z.int(), notBefore: z.number() });

/** Why a mailbox's last delivery failed, and when to try again. It goes when a delivery succeeds. */
export type Setback = z.infer<typeof setbackSchema>;

export const setbacks = documents('setback', setbackSchema);
