import { expect, test } from 'vitest';
import { BUILT_IN_RULES } from '../../shared/core/rules/rule-set.ts';
import { errorLine, infoLine, shipped } from '../support/log-lines.ts';
import { ago } from '../support/objects.ts';
import { filterLogEvents } from '../support/servers/filter-log-events.ts';
import { stackOf } from './plain-templates.ts';

const { Filter, Alarm } = stackOf('infra/log-alarm.yml', { ClusterName: 'prod', LogGroup: 'group' });
const { FilterPattern: filterPattern, MetricTransformations } = Filter.Properties;
const critical = BUILT_IN_RULES.filter(({ severity, signatures }) => severity === 'critical' && signatures.length > 0);

function trips(line) {
  const events = [{ timestamp: 1, logStreamName: '', message: shipped(line).message }];
  return filterLogEvents(events, { filterPattern, startTime: 0, endTime: 2, nextToken: '0' }).body.events.length > 0;
}

test("the pattern is only alternatives, within CloudWatch's limit, and each holds a critical rule's phrase", () => {
  expect(filterPattern).toMatch(/^\?"[^"\\]+"(?: \?"[^"\\]+")*$/);
  expect(filterPattern.length).toBeLessThanOrEqual(1024);
  const phrases = critical.flatMap(({ signatures }) => signatures.map(({ phrase }) => phrase));
  const terms = [...filterPattern.matchAll(/"(.+?)"/g)].map(([, term]) => term);
  expect(terms.filter((term) => !phrases.some((phrase) => term.includes(phrase)))).toEqual([]);
});

test("each critical rule's example trips it, save those in words that any workload logs, or that are routine", () => {
  const missed = critical.filter(({ example }) => !trips(errorLine(example.line, ago(1))));
  expect(missed.map(({ id }) => id)).toEqual(['webhook-cert-invalid', 'aws-endpoint-unreachable', 'instance-vanished']);
});

test.for([infoLine(ago(1)), 'ERROR AccessDenied: dial tcp 192.0.2.1:5432: connection refused'])(
  'it is not tripped by %s',
  (line) => {
    expect(trips(line)).toBe(false);
  },
);

test("one line in a minute raises an alarm that bears the cluster's name, and silence clears it", () => {
  const [{ MetricNamespace, MetricName }] = MetricTransformations;
  expect(Alarm.Properties).toMatchObject({
    AlarmName: 'karpwatch-log-prod',
    Namespace: MetricNamespace,
    MetricName,
    Period: 60,
    EvaluationPeriods: 1,
    Threshold: 1,
    TreatMissingData: 'notBreaching',
  });
});
