import * as z from 'zod';
import { findingSchema } from '../../core/findings/finding.ts';

/** One link of the chain from a cluster to those who hear of it, as `karpwatch doctor` found it. */
export const linkSchema = z.object({
  link: z.enum([
    'deployment',
    'discovery',
    'scope',
    'role',
    'endpoint',
    'sign-in',
    'read',
    'log-group',
    'topic',
    'slack',
    'bucket',
  ]),
  subject: z.string().describe('Which role, kind of object, topic or channel'),
  outcome: z.enum(['ok', 'broken', 'skipped']),
  detail: z.string(),
  fix: findingSchema.shape.remedy,
});

export const diagnosisSchema = z.object({
  schemaVersion: z.literal(1),
  links: z.array(linkSchema).describe('In the order of the chain'),
});

/** What `karpwatch doctor` sends to the audit and deliver functions, so that they answer with their own rights. */
export const checkUpSchema = z.object({
  doctor: z.object({ clusterArn: z.string().optional(), testNotice: z.boolean() }),
});

export type Link = z.infer<typeof linkSchema>;
export type Diagnosis = z.infer<typeof diagnosisSchema>;
export type CheckUp = z.infer<typeof checkUpSchema>['doctor'];

export const sound = (link: Link['link'], subject: string, detail = ''): Link => ({
  link,
  subject,
  outcome: 'ok',
  detail,
  fix: [],
});

export const skipped = (link: Link['link'], detail: string): Link => ({
  link,
  subject: '',
  outcome: 'skipped',
  detail,
  fix: [],
});

export const broken = (link: Link['link'], subject: string, detail: string, fix: Link['fix']): Link => ({
  link,
  subject,
  outcome: 'broken',
  detail,
  fix,
});
