/** A rule from a signature in karpwatch.yml. */

import { RE2JS } from 're2js';
import { minutes } from '../../base/time.ts';
import { defineErrorRule } from '../engine/error-rule.ts';
import type { Rule } from '../engine/rule.ts';
import type { CustomRuleId } from '../engine/rule-ids.ts';
import type { Severity } from '../findings/finding.ts';
import type { Signature } from '../matching/classifier.ts';
import { safe } from '../remedies/commands.ts';

export interface CustomSignature {
  id: string;
  contains: string;
  pattern?: string;
  ignore: boolean;
  title?: string;
  severity: Severity;
  graceMinutes: number;
  cause?: string;
  fix?: string;
}

/** RE2 runs in time linear in the text, so no pattern can hang an audit. Throws on one that it cannot compile. */
export function compilePattern(source: string): Signature['pattern'] {
  const compiled = RE2JS.compile(source);
  const names = Object.keys(compiled.namedGroups());
  return {
    exec(text) {
      const matcher = compiled.matcher(text);
      return matcher.find()
        ? { groups: Object.fromEntries(names.map((name) => [name, matcher.group(name) ?? ''])) }
        : null;
    },
  };
}

export function customRule({
  id,
  contains,
  pattern,
  title = `Karpenter's log shows "${contains}"`,
  severity,
  graceMinutes,
  cause,
  fix,
}: CustomSignature): Rule {
  return defineErrorRule({
    id: id as CustomRuleId,
    summary: title,
    confirm: `The controller's log contains "${contains}".`,
    example: contains,
    severity,
    grace: minutes(graceMinutes),
    subject: id,
    groupBy: 'subject',
    fields: ['subject'],
    signatures: [
      { phrase: contains, pattern: pattern === undefined ? undefined : compilePattern(pattern), logged: 'routinely' },
    ],
    describe: ({ subject }) => ({
      title: subject ? `${title}: ${subject[0]}` : title,
      cause: cause ?? 'It matches a signature in karpwatch.yml.',
      impact: 'Your team defined this rule in karpwatch.yml.',
      remedy: fix ? [safe(fix)] : [],
    }),
  });
}
