import * as z from 'zod';
import { clusterSchema } from '../snapshot/cluster.ts';
import {
  certainty,
  confidenceSchema,
  type Finding,
  findingSchema,
  graver,
  gravity,
  severitySchema,
  surer,
} from './finding.ts';

export const noticeTypeSchema = z.enum(['opened', 'escalated', 'resolved']);

export const noticeSchema = z.object({
  schemaVersion: z.literal(1),
  id: z.string().describe('The same on every delivery of this notice, at every destination: deduplicate on it'),
  key: z.string().describe("The same on every notice about one finding: use it as a pager's incident key"),
  type: noticeTypeSchema,
  at: z.iso.datetime(),
  cluster: clusterSchema,
  karpenter: z.object({ version: z.string().nullable() }),
  finding: findingSchema,
});

/** The worst that one audience has heard of a finding since it opened. */
export const toldSchema = z.object({ severity: severitySchema, confidence: confidenceSchema });

export type NoticeType = z.infer<typeof noticeTypeSchema>;
export type Notice = z.infer<typeof noticeSchema>;
export type Told = z.infer<typeof toldSchema>;

/** What an audience is owed about a finding, given what it has heard. */
export function noticeDue(finding: Finding, told: Told | undefined): NoticeType | undefined {
  if (finding.status === 'resolved') return told && 'resolved';
  if (finding.status === 'pending' || finding.causedBy) return undefined;
  if (!told) return 'opened';
  const worse =
    gravity(finding.severity) > gravity(told.severity) || certainty(finding.confidence) > certainty(told.confidence);
  return worse ? 'escalated' : undefined;
}

/** Keeping the worst, not the last, stops a cluster that drops in and out of sight from escalating each time. */
export function afterNotice({ status, severity, confidence }: Finding, told: Told | undefined): Told | undefined {
  if (status === 'resolved') return undefined;
  return {
    severity: graver(severity, told?.severity ?? severity),
    confidence: surer(confidence, told?.confidence ?? confidence),
  };
}
