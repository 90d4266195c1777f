import { idOf } from '../../base/hash.ts';
import type { Rule, RuleSet } from '../engine/rule.ts';
import { benign } from './benign.ts';
import { RULES } from './catalog.ts';
import { unknownError } from './controller/unknown-error.ts';
import { type CustomSignature, customRule } from './custom-rule.ts';

export const BUILT_IN_RULES: readonly Rule[] = [...RULES, unknownError];

export function ruleSetFor({
  rules: overrides = {},
  signatures = [],
}: {
  rules?: RuleSet['overrides'];
  signatures?: CustomSignature[];
} = {}): RuleSet {
  const own = signatures.map(customRule);
  const matching = signatures.map(({ id, contains, pattern, ignore }) => [id, contains, pattern, ignore]);
  return {
    rules: [...own.filter((_, index) => !signatures[index]?.ignore), ...BUILT_IN_RULES],
    matchers: [...own, ...RULES, benign, unknownError],
    overrides,
    signaturesId: own.length > 0 ? idOf(JSON.stringify(matching)) : undefined,
  };
}
