/** Where Slack's secret is kept, and which findings go to which channel. */
import * as z from 'zod';
import { SEVERITIES } from '../../core/findings/finding.ts';
import { accountId, namePatterns, oneOrMore, tagPatterns } from './fields.ts';

const NOT_THE_SECRET = 'expected the name of a parameter, never the secret itself';

const target = {
  parameter: z
    .string()
    .regex(/^(?!xox)[\w./-]{1,1000}$/, NOT_THE_SECRET)
    .optional()
    .describe('The Parameter Store name of an incoming webhook URL or a bot token'),
  secret: z
    .string()
    .regex(
      /^(?!xox)(?:arn:aws[a-z-]*:secretsmanager:[a-z0-9-]+:\d{12}:secret:)?[\w/+=.@-]{1,512}$/,
      'expected the name or ARN of a secret, never its value',
    )
    .optional()
    .describe('The same, in Secrets Manager: its name or full ARN'),
  channel: z
    .string('expected a channel; quote a name that starts with #, which YAML takes for a comment')
    .regex(/^\S{1,100}$/, 'expected a channel name or id')
    .optional()
    .describe('Where a bot token posts. A webhook has its own channel'),
};

const mention = oneOrMore(
  z
    .string()
    .regex(
      /^(?:here|channel|[UWS][A-Z0-9]{6,20})$/,
      'expected here, channel, or the id of a member (U…) or group (S…)',
    ),
).refine((mentions) => mentions.length <= 20, 'expected at most 20');

const route = z
  .strictObject({
    match: z
      .strictObject({
        account: oneOrMore(accountId),
        region: namePatterns,
        cluster: namePatterns.describe('A name or ARN'),
        tags: tagPatterns,
        rule: namePatterns,
        severity: oneOrMore(z.enum(SEVERITIES)),
      })
      .partial()
      .default({})
      .describe('A finding must match every key, and any item of a list. * is a wildcard'),
    ...target,
    mention: mention.optional(),
    continue: z.boolean().default(false).describe('Go on to the later routes, and the default channel, after a match'),
  })
  .refine(({ parameter, secret }) => !parameter || !secret, 'set at most one of parameter and secret');

export const slackSchema = z
  .strictObject({
    ...target,
    apiUrl: z
      .url({ protocol: /^https?$/ })
      .optional()
      .describe("The Web API's address, for GovSlack or a proxy"),
    routes: z.array(route).max(200).default([]).describe('A finding goes to the first route that matches'),
  })
  .refine(({ parameter, secret }) => !parameter !== !secret, 'set exactly one of parameter and secret');

export type SlackConfig = z.infer<typeof slackSchema>;
export type SlackRoute = z.infer<typeof route>;
export type SlackTarget = Pick<SlackConfig, keyof typeof target>;
