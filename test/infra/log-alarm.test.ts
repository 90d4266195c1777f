import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { LOG_ALARM, logAlarmTemplate } from '../../scripts/generate/log-alarm.ts';
import { BUILT_IN_RULES } from '../../shared/core/rules/rule-set.ts';
import { errorLine, infoLine, shipped } from '../support/log-lines.ts';
import { ago } from '../support/objects.ts';
import { filterLogEvents } from '../support/servers/filter-log-events.ts';
import { stackOf } from './plain-templates.ts';

const { Alarm, ...filters } = stackOf(LOG_ALARM, { ClusterName: 'prod', LogGroup: 'group' });
const patterns = Object.values(filters).map(({ Properties }) => Properties.FilterPattern);
const critical = BUILT_IN_RULES.filter(({ severity, signatures }) => severity === 'critical' && signatures.length > 0);

function trips(line) {
  const events = [{ timestamp: 1, logStreamName: '', message: shipped(line).message }];
  const found = (filterPattern) => filterLogEvents(events, { filterPattern, startTime: 0, endTime: 2, nextToken: '0' });
  return patterns.some((pattern) => found(pattern).body.events.length > 0);
}

test('the filters are what npm run generate writes', () => {
  expect(readFileSync(LOG_ALARM, 'utf8')).toBe(logAlarmTemplate());
});

test("each pattern is only alternatives, and each of those contains a rule's phrase", () => {
  for (const pattern of patterns) expect(pattern).toMatch(/^\?"[^"\\]+"(?: \?"[^"\\]+")*$/);
  const phrases = critical.flatMap(({ signatures }) => signatures.map(({ phrase }) => phrase));
  const terms = [...patterns.join(' ').matchAll(/"(.+?)"/g)].map(([, term]) => term);
  expect(terms.filter((term) => !phrases.some((phrase) => term.includes(phrase)))).toEqual([]);
});

test("terms past CloudWatch's limit go into a second filter", () => {
  const alarmOn = Array.from({ length: 40 }, (_, index) => `error number ${index} of this rule`);
  const { Filter, Filter2 } = parse(logAlarmTemplate([{ alarmOn }]), { logLevel: 'error' }).Resources;
  const [first, second] = [Filter, Filter2].map(({ Properties }) => Properties.FilterPattern);
  expect(first.length).toBeLessThanOrEqual(1024);
  expect(`${first} ${second}`).toBe(alarmOn.map((term) => `?"${term}"`).join(' '));
  expect(Filter2.Properties.MetricTransformations).toEqual(Filter.Properties.MetricTransformations);
});

test("each critical rule's example trips it, unless the rule opts out", () => {
  const missed = critical.filter(
    ({ alarmOn, example }) => alarmOn?.length !== 0 && !trips(errorLine(example.line, ago(1))),
  );
  expect(missed.map(({ id }) => id)).toEqual([]);
});

test.for([infoLine(ago(1)), 'ERROR AccessDenied: dial tcp 192.0.2.1:5432: connection refused'])(
  'it is not tripped by %s',
  (line) => {
    expect(trips(line)).toBe(false);
  },
);

test("one line in a minute raises an alarm that bears the cluster's name, and silence clears it", () => {
  const [{ MetricNamespace, MetricName }] = filters.Filter.Properties.MetricTransformations;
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
