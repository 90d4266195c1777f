import * as z from 'zod';
import { outboxQueueSchema } from '../../core/decision/outbox-item.ts';
import { documents } from './documents.ts';

const retryStateSchema = outboxQueueSchema.extend({ error: z.string(), failures: z.int(), notBefore: z.number() });

/** Why a queue's last delivery failed, and when to retry. Deleted on success. Its partition is named `setback`. */
export type RetryState = z.infer<typeof retryStateSchema>;

export const retryStates = documents('setback', retryStateSchema);
