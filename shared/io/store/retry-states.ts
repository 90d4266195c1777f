import * as z from 'zod';
import { outboxQueueSchema } from '../../core/decision/outbox-item.ts';
import { documents } from './documents.ts';

const retryStateSchema = outboxQueueSchema.extend({ error: z.string(), failures: z.int(), notBefore: z.number() });

/** Why a mailbox's last delivery failed, and when to try again. It goes when a delivery succeeds. */
export type RetryState = z.infer<typeof retryStateSchema>;

export const retryStates = documents('setback', retryStateSchema);
