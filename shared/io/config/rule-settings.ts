/** The settings that add, change and switch off rules. */
import * as z from 'zod';
import { messageOf } from '../../base/errors.ts';
import { SEVERITIES } from '../../core/findings/finding.ts';
import { compilePattern } from '../../core/rules/custom-rule.ts';
import { BUILT_IN_RULES } from '../../core/rules/rule-set.ts';

const BUILT_IN: string[] = BUILT_IN_RULES.map(({ id }) => id);

const pattern = z
  .string()
  .max(500)
  .superRefine((source, context) => {
    try {
      compilePattern(source);
    } catch (error) {
      context.addIssue(`${messageOf(error)}; RE2 has no lookaround or backreferences`);
    }
  });

const signature = z.strictObject({
  id: z
    .string()
    .regex(/^[a-z][a-z0-9-]{0,62}$/, 'expected lower-case letters, digits and dashes')
    .refine((id) => !BUILT_IN.includes(id) && id !== 'benign', 'a built-in rule has this id'),
  contains: z
    .string()
    .regex(
      /^[ !#-%'-;=?-[\]-~]{3,100}$/,
      'expected 3 to 100 ASCII characters without " \\ < > or &, which log shippers escape; put those in pattern',
    )
    .describe('Text that every matching line contains'),
  pattern: pattern
    .optional()
    .describe('An RE2 expression that must match too. A group named subject makes one finding for each value'),
  ignore: z.boolean().default(false).describe('Treat matching lines as noise'),
  title: z.string().min(1).max(200).optional(),
  severity: z.enum(SEVERITIES).default('warning'),
  graceMinutes: z
    .int()
    .min(0)
    .max(1440)
    .default(0)
    .describe('How long the lines must continue before the finding fires'),
  cause: z.string().min(1).max(2000).optional(),
  fix: z.string().min(1).max(2000).optional(),
});

export const ruleSettings = {
  rules: z
    .partialRecord(z.enum(BUILT_IN), z.enum([...SEVERITIES, 'off']))
    .default({})
    .describe('By built-in rule id, a severity for all its findings, or off'),
  signatures: z
    .array(signature)
    .max(50)
    .refine((all) => new Set(all.map(({ id }) => id)).size === all.length, 'two signatures have the same id')
    .default([])
    .describe("Your own log signatures, which are tried before karpwatch's"),
};
