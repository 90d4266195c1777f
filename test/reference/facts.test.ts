import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { readEvent } from '../../shared/app/fleet/events.ts';
import { scopeOf } from '../../shared/app/fleet/scope.ts';
import { kubernetesRange, releaseOfCommit, releaseOfDigest } from '../../shared/core/karpenter/releases.ts';
import { releaseOf } from '../../shared/core/karpenter/webhooks.ts';
import { BUILT_IN_RULES } from '../../shared/core/rules/rule-set.ts';
import { configSchema } from '../../shared/io/config/schema.ts';
import { emitterOfStream, unwrap } from '../../shared/io/logs/parse/envelope.ts';
import { parseLine } from '../../shared/io/logs/parse/line.ts';
import { karpwatch } from '../support/command-line.ts';
import { reference } from './folder.ts';

const json = (path) => JSON.parse(readFileSync(reference(path), 'utf8'));
const jsonLines = (path) =>
  readFileSync(reference(path), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

test('the release table and the webhook facts agree with the reference for every release', () => {
  for (const release of json('karpenter/releases.json')) {
    const { version, admissionWebhooks, converts, panicFixedIn, webhooksOnByDefault } = releaseOf(release.version);
    expect({
      version,
      admission: admissionWebhooks.toSorted(),
      converts,
      panics: Boolean(panicFixedIn),
      webhooksOnByDefault,
    }).toEqual({
      version: releaseOfCommit(release.logCommit),
      admission: release.admissionWebhookConfigs,
      converts: release.hasConversionWebhook,
      panics: release.hasConversionNilPanic,
      webhooksOnByDefault: release.chartWebhookEnabledDefault === true,
    });
    expect(kubernetesRange(version)).toEqual(
      release.minK8s ? { oldest: release.minK8s, newest: release.maxK8s } : undefined,
    );
    if (release.imageDigests.length > 0)
      expect(new Set(release.imageDigests.map(releaseOfDigest).filter(Boolean))).toEqual(new Set([version]));
  }
});

test('explain gives every public report its labelled class, and calls no harmless one a failure', async () => {
  const cases = jsonLines('logs/cases.jsonl');
  const misses = [];
  for (const { id, lines, class: label } of cases) {
    const { rule, verdict } = JSON.parse(
      (await karpwatch('explain', '--format', 'json', '--', lines.join('\n'))).stdout,
    );
    if ((rule ?? verdict) !== label) misses.push({ id, label, got: rule ?? verdict });
  }
  expect(misses).toEqual([]);
});

test('every class has a rule', () => {
  const classes = [...readFileSync(reference('logs/classes.md'), 'utf8').matchAll(/^\| `([\w-]+)` \|/gm)].map(
    ([, id]) => id,
  );
  expect(classes.filter((id) => !BUILT_IN_RULES.some((rule) => rule.id === id))).toEqual(['benign']);
});

const WHOLE_LINES = jsonLines('logs/envelopes.jsonl').filter(
  ({ shipper }) => !/^eks-control-plane|panic-line|partial/.test(shipper),
);

test.for(WHOLE_LINES)('a line shipped by $shipper gives its text, time, commit and pod', ({ message, logStream }) => {
  const unwrapped = unwrap(message);
  expect(parseLine(unwrapped)).toMatchObject({
    text: expect.stringMatching(/^Reconciler error: conversion webhook .* for service "karpenter"$/),
    time: Date.parse('2026-12-01T10:15:30.123Z'),
    commit: '0a1b2c3',
  });
  expect(emitterOfStream(logStream) ?? unwrapped.emitter).toMatchObject({
    pod: 'karpenter-6c9f7d5b8d-x7k2p',
    namespace: 'kube-system',
  });
});

test('of the sample events, just the successful calls, the alarm and the request ask for an audit', async () => {
  const scope = scopeOf({ partition: 'aws', account: '111122223333', region: 'us-west-2' }, configSchema.parse({}));
  const readings = [];
  for (const [name, event] of Object.entries(json('aws/events.json')))
    readings.push([name, (await readEvent(event, 'aws', scope)).clusters?.[0].name]);
  const ignored = /Failed|Denied|scheduled|logsSubscription/;
  expect(readings).toEqual(readings.map(([name]) => [name, ignored.test(name) ? undefined : 'demo']));
});
