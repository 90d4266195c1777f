/** Writes the metric filters of infra/log-alarm.yml from the rules. The rest of that template is kept as it is. */
import { readFileSync } from 'node:fs';
import { unique } from '../../shared/base/collections.ts';
import type { Rule } from '../../shared/core/engine/rule.ts';
import { classifierFor } from '../../shared/core/matching/classifier.ts';
import { BUILT_IN_RULES } from '../../shared/core/rules/rule-set.ts';

export const LOG_ALARM = 'infra/log-alarm.yml';

/** CloudWatch's limit on one filter. Terms past it go into another filter for the same metric. */
const MAX_PATTERN_LENGTH = 1024;
const GENERATED = /(?<=# Begin generated filters.*\n)[\s\S]*(?= {2}# End generated filters)/;

function alarmTerms(rule: Rule): readonly string[] {
  const { alarmOn, severity, signatures, example } = rule;
  if (alarmOn || severity !== 'critical' || !example || !('line' in example)) return alarmOn ?? [];
  const matching = signatures.find((one) => classifierFor([rule], (other) => other === one)({ text: example.line }));
  return matching ? [matching.phrase] : [];
}

function filter(terms: string[], index: number): string {
  const number = index === 0 ? '' : index + 1;
  return `  Filter${number}:
    Type: AWS::Logs::MetricFilter
    Properties:
      FilterName: !Sub karpwatch-log${number}-\${ClusterName}
      LogGroupName: !Ref LogGroup
      FilterPattern: >-
${terms.map((term) => `        ${term}`).join('\n')}
      # With no default value, the metric is billed only for the hours in which a line matches.
      MetricTransformations:
        - MetricNamespace: karpwatch/log
          MetricName: !Ref ClusterName
          MetricValue: "1"
`;
}

export function logAlarmTemplate(rules = BUILT_IN_RULES): string {
  const filters: string[][] = [];
  for (const term of unique(rules.flatMap(alarmTerms)).map((text) => `?"${text}"`)) {
    const last = filters.at(-1);
    if (last && [...last, term].join(' ').length <= MAX_PATTERN_LENGTH) last.push(term);
    else filters.push([term]);
  }
  return readFileSync(LOG_ALARM, 'utf8').replace(GENERATED, () => filters.map(filter).join(''));
}
