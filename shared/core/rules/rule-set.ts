import { idOf } from '../../base/hash.ts';
import type { Rule } from '../engine/rule.ts';
import type { Severity } from '../findings/finding.ts';
import type { Listener } from '../matching/classifier.ts';
import { benign } from './benign.ts';
import { RULES } from './catalog.ts';
import { unknownError } from './controller/unknown-error.ts';
import { type OwnSignature, ownRule } from './custom-rule.ts';

export const BUILT_IN_RULES: readonly Rule[] = [...RULES, unknownError];

/** The rules of one deployment: the built-in ones, with a team's own additions and changes. */
export interface Rulebook {
  rules: readonly Rule[];
  /** In the order in which they are offered a log record. A rule that is off still takes its lines. */
  listeners: readonly Listener[];
  overrides: Partial<Record<string, Severity | 'off'>>;
  /** Changes with what the team's own signatures match. Undefined if it has none. */
  signaturesId?: string;
}

export function rulebookFor({
  rules: overrides = {},
  signatures = [],
}: {
  rules?: Rulebook['overrides'];
  signatures?: OwnSignature[];
} = {}): Rulebook {
  const own = signatures.map(ownRule);
  const matching = signatures.map(({ id, contains, pattern, ignore }) => [id, contains, pattern, ignore]);
  return {
    rules: [...own.filter((_, index) => !signatures[index]?.ignore), ...BUILT_IN_RULES],
    listeners: [...own, ...RULES, benign, unknownError],
    overrides,
    signaturesId: own.length > 0 ? idOf(JSON.stringify(matching)) : undefined,
  };
}
