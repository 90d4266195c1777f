/** The result of verifying a history. */
import * as z from 'zod';
import { gapSchema } from '../../../core/history/coverage.ts';

const time = z.iso.datetime();
const numbers = z.object({ first: z.int(), last: z.int() });

const problemSchema = z.object({
  kind: z
    .enum(['altered', 'missing', 'reordered', 'forged', 'cut', 'unproven', 'broken'])
    .describe(
      'cut: deleted from the end. unproven: a fault lies between it and its digest. broken: the sealer refused it',
    ),
  of: z.enum(['record', 'digest']),
  chain: z.string().nullable(),
  sequences: numbers.nullable(),
  key: z.string().nullable().describe('Null for a run of several, and where it cannot be known'),
  detail: z.string(),
});

export const verificationSchema = z.object({
  schemaVersion: z.literal(1),
  intact: z.boolean().describe('Whether there are no problems. Lapses and gaps do not count'),
  place: z.string(),
  keyFingerprint: z.string(),
  since: time.nullable(),
  mustReach: time
    .nullable()
    .describe('If null, the newest digests and their records could have been deleted unnoticed'),
  sealedFrom: time.nullable().describe('The time of the oldest authentic digest that was read'),
  sealedAt: time.nullable().describe('The time of the newest authentic digest'),
  chains: z.int(),
  records: z.int(),
  digests: z.int(),
  problems: z.array(problemSchema),
  unsealed: z
    .array(z.object({ chain: z.string(), sequences: numbers, recordedFrom: time }))
    .describe('The newest records, which no digest covers yet'),
  lapses: z
    .array(z.object({ from: time, to: time }))
    .describe(
      'Periods of over two hours in which a deployment wrote no digest. Their records were sealed only at the end',
    ),
  gaps: z.array(gapSchema.extend({ cluster: z.string() })),
});

export type Sequences = z.infer<typeof numbers>;
export type Problem = z.infer<typeof problemSchema>;
export type Verification = z.infer<typeof verificationSchema>;
export type Unsealed = Verification['unsealed'][number];

export const only = (sequence: number): Sequences => ({ first: sequence, last: sequence });

export const HIDDEN = 'a delete marker hides it';
