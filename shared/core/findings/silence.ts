import * as z from 'zod';
import { matchesAny } from '../../base/wildcards.ts';
import type { Cluster } from '../model/cluster.ts';
import type { Finding } from './finding.ts';

export const selectorSchema = z
  .object({
    finding: z.string().describe("A finding's id"),
    rule: z.string(),
    cluster: z.string().describe('A name or ARN'),
    account: z.string(),
  })
  .partial()
  .describe('A finding must match every field that is set. * is a wildcard');

export const silenceSchema = z.object({
  id: z.string(),
  match: selectorSchema,
  reason: z.string(),
  author: z.string().describe('The ARN of the AWS caller, or local:USER for a local store'),
  createdAt: z.iso.datetime(),
  endsAt: z.iso.datetime(),
  ownerTopic: z.boolean().describe("Whether it also mutes the cluster's own topic"),
});

export type Selector = z.infer<typeof selectorSchema>;
export type Silence = z.infer<typeof silenceSchema>;

export const selectsCluster = (selector: Selector, { id, name, account }: Cluster): boolean =>
  matchesAny([name, id], selector.cluster) && matchesAny([account], selector.account);

export const selectsFinding = (selector: Selector, { id, rule }: Pick<Finding, 'id' | 'rule'>): boolean =>
  matchesAny([id], selector.finding) && matchesAny([rule], selector.rule);

export const inForce = (silences: readonly Silence[], at: number): Silence[] =>
  silences.filter(({ endsAt }) => Date.parse(endsAt) > at);
