/** The Object Lock settings of the history bucket. */
import * as z from 'zod';

export const historySchema = z.strictObject({
  lock: z
    .enum(['governance', 'compliance'])
    .default('governance')
    .describe('The Object Lock mode. An administrator can lift governance; nobody can lift or shorten compliance'),
  // S3 allows a hundred years.
  retentionDays: z.int().min(1).max(36_500).default(400).describe('How long each new record and digest is locked'),
});
