import * as z from 'zod';
import { triggerSchema } from '../history/entry.ts';

/** One message of the audit queue. */
export const auditRequestSchema = z.object({
  clusterArn: z.string(),
  trigger: triggerSchema,
  /** The id of the tick or event, which EventBridge may deliver twice. */
  eventId: z.string(),
  requestedAt: z.number(),
});

export type AuditRequest = z.infer<typeof auditRequestSchema>;
