/**
 * The messages between the auditor and a relay. Relays are deployed by many teams and seldom upgraded, so both sides
 * ignore keys that they do not know, and the request names the fields that it wants.
 *
 * Which objects a kind's list contains is the relay's own choice. If the reader comes to select more of them, that kind
 * needs a new name here, so that an older relay leaves it unread rather than incomplete.
 */
import * as z from 'zod';
import { fieldSelectionSchema } from '../../core/model/field-selection.ts';
import { UNREAD_REASONS } from '../../core/model/read.ts';

export const relayRequestSchema = z.object({
  schemaVersion: z.literal(1, 'this relay speaks only version 1; upgrade it'),
  endpoint: z.object({
    server: z.url({ protocol: /^https$/ }),
    certificateAuthority: z.string().optional().describe('Base64 PEM'),
    token: z.string(),
  }),
  timeLimit: z.number().describe('In milliseconds. A span, so that the two clocks need not agree'),
  kinds: z
    .record(z.string(), fieldSelectionSchema)
    .describe('The lists that are wanted, and which fields of their objects'),
});

const listSchema = z.union([
  z.object({ items: z.string().describe('A JSON array of Kubernetes objects, in gzip and then base64') }),
  z.object({ unread: z.enum(UNREAD_REASONS).catch('failed'), detail: z.string() }),
]);

export const relayReplySchema = z.object({
  schemaVersion: z.literal(1),
  relayVersion: z.string(),
  kubernetesVersion: z.string().nullable(),
  lists: z.record(z.string(), listSchema).describe('Lacks the kinds that the relay does not know'),
});

export type RelayRequest = z.infer<typeof relayRequestSchema>;
export type RelayReply = z.infer<typeof relayReplySchema>;
export type RelayedList = z.infer<typeof listSchema>;

export const relayName = (vpcId: string): string => `karpwatch-relay-${vpcId}`;
