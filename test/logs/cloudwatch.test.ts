import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { sampleCloudWatch } from '../../shared/logs/cloudwatch.ts';
import { PHRASES } from '../../shared/rules/catalog.ts';
import { hours, minutes } from '../../shared/time.ts';
import { awsError, filterLogEvents } from '../servers/filter-log-events.ts';
import { serve } from '../servers/processes.ts';
import { PROD } from '../support/audits.ts';
import { ERRORS, errorLine, infoLine, shipped } from '../support/log-lines.ts';
import { ago, NOW } from '../support/objects.ts';

const IDENTITY = { namespace: 'karpenter', deployment: 'karpenter', stems: ['karpenter-7d4b9c6f5-'] };
const at = (minute) => NOW + minutes(minute);

/** A log group, and a sampler that keeps its cursor as the store would. Times are minutes. */
async function logGroup({ pageSize, identity = IDENTITY, ...settings } = {}) {
  const group = { events: [], downloaded: 0, refuse: undefined };
  const server = await serve((_, body) => {
    const request = JSON.parse(body);
    const refusal = group.refuse?.(request);
    if (refusal) return awsError(refusal, 'refused');
    const page = filterLogEvents(group.events, request, pageSize);
    group.downloaded += page.events.length;
    return { body: page };
  });
  vi.stubEnv('AWS_ENDPOINT_URL', server.url).stubEnv('AWS_MAX_ATTEMPTS', '1');
  onTestFinished(() => vi.unstubAllEnvs() && server.stop());

  let cursor;
  return Object.assign(group, {
    ship(minute, line = errorLine(ERRORS.rejected(), ago(-minute), '1.0.2'), emitter = undefined) {
      const { stream, message } = shipped(line, emitter);
      group.events.push({ logStreamName: stream, message, timestamp: at(minute) });
    },
    async sample(minute) {
      const records = [];
      const result = await sampleCloudWatch({
        cluster: PROD,
        settings: { group: 'group', maxPages: 20, shared: false, ...settings },
        identity: identity ?? undefined,
        cursor,
        phrases: PHRASES,
        now: at(minute),
        sink: (record) => records.push(record),
      });
      cursor = result.cursor;
      const minutesSeen = records.filter(({ text }) => text).map(({ time }) => (time - NOW) / minutes(1));
      return { ...result, ...result.coverage.value, records, minutesSeen };
    },
  });
}

describe('the cursor', () => {
  test('finds a line that arrives late, and counts none twice, even one shipped twice', async () => {
    const group = await logGroup();
    group.ship(-2);
    expect((await group.sample(0)).minutesSeen).toEqual([-2]);
    for (const minute of [-2, -4, 3, 30]) group.ship(minute);
    expect((await group.sample(5)).minutesSeen).toEqual([3, -4]);
    expect((await group.sample(10)).minutesSeen).toEqual([]);
    expect((await group.sample(30)).minutesSeen).toEqual([30]);
  });

  test('stays small in a storm, and still counts nothing twice', async () => {
    const group = await logGroup();
    for (let index = 0; index < 5000; index++) group.ship(-index / 1000);
    const first = await group.sample(0);
    expect([first.minutesSeen.length, Object.keys(first.cursor.seen).length]).toEqual([5000, 2000]);
    expect((await group.sample(1)).minutesSeen).toEqual([]);
  });

  test('spends its budget on the newest lines, says what it skipped, and trusts no silence there', async () => {
    const group = await logGroup({ maxPages: 2, pageSize: 2 });
    for (const minute of [-30, -20, -10, -1]) group.ship(minute);
    expect(await group.sample(0)).toMatchObject({
      minutesSeen: [-1, -10],
      skipped: { from: at(-90), to: at(-10), why: expect.stringContaining('2 pages') },
      trusted: { from: at(-10) },
    });
  });

  test('goes back over a window that throttling cut short', async () => {
    const group = await logGroup({ pageSize: 1 });
    await group.sample(0);
    for (const minute of [1, 29]) group.ship(minute);
    group.refuse = ({ nextToken }) => nextToken === '1' && 'ThrottlingException';
    expect(await group.sample(30)).toMatchObject({ minutesSeen: [29], skipped: { from: at(0), to: at(29) } });
    group.refuse = undefined;
    expect(await group.sample(35)).toMatchObject({ minutesSeen: [1], skipped: undefined });
  });

  test('says so after a gap too long to catch up on', async () => {
    const group = await logGroup();
    group.ship(-1);
    await group.sample(0);
    expect((await group.sample(600)).skipped).toMatchObject({ from: at(0), to: at(600) - hours(6) });
  });
});

test('routine lines stay on the server, save enough to show the source alive and give its commit', async () => {
  const group = await logGroup();
  for (let index = 0; index < 1000; index++) group.ship(-3 - index / 100, infoLine(ago(3), '1.0.2'));
  expect(await group.sample(0)).toMatchObject({
    records: [{ commit: 'b897114' }],
    trusted: { from: at(-90), to: at(-3) },
  });
  expect(group.downloaded).toBe(100);
});

test.for([
  ['an earlier pod of the Deployment', { pod: 'karpenter-5f6d7c8b9-aaaaa' }, {}, true],
  ['that pod, in a group shared between clusters', { pod: 'karpenter-5f6d7c8b9-aaaaa' }, { shared: true }, false],
  ['a current pod, in a shared group', {}, { shared: true }, true],
  ['a namesake in another namespace', { namespace: 'apps' }, {}, false],
  ['another Deployment with a similar name', { pod: 'karpenter-exporter-5f6d7c8b9-aaaaa' }, {}, false],
  ['a likely pod, where the cluster was never read', {}, { identity: null }, true],
  ['any other pod there', { pod: 'argocd-server-5f6d7c8b9-aaaaa' }, { identity: null }, false],
])('a line from %s is believed or not', async ([, emitter, options, believed]) => {
  const group = await logGroup(options);
  group.ship(-1, undefined, emitter);
  expect((await group.sample(0)).minutesSeen).toEqual(believed ? [-1] : []);
});

test("a pod that prints the controller's envelope is not believed", async () => {
  const group = await logGroup();
  group.ship(-1, undefined, { pod: 'web-5f6d7c8b9-aaaaa', namespace: 'apps' });
  group.events[0].message = shipped(errorLine(ERRORS.rejected(), ago(1))).message;
  expect((await group.sample(0)).minutesSeen).toEqual([]);
});

describe('blindness', () => {
  test.for([
    ['ResourceNotFoundException', 'missing'],
    ['AccessDeniedException', 'denied'],
    ['ThrottlingException', 'failed'],
  ])('%s makes the log %s', async ([error, reason]) => {
    const group = await logGroup();
    group.refuse = () => error;
    expect((await group.sample(0)).coverage).toMatchObject({ ok: false, reason });
  });

  test('a busy group that has never had a line from the controller is silent', async () => {
    const group = await logGroup();
    group.ship(-1, 'hello', { pod: 'web-5f6d7c8b9-aaaaa' });
    expect((await group.sample(0)).coverage).toMatchObject({ ok: false, reason: 'silent' });
  });

  test('an idle controller is not silent while its shipper ships, and is once that stops', async () => {
    const group = await logGroup();
    group.ship(-1, infoLine(ago(1), '1.0.2'));
    await group.sample(0);
    group.ship(2000, 'hello', { pod: 'web-5f6d7c8b9-aaaaa' });
    expect((await group.sample(2001)).coverage.ok).toBe(true);
    expect((await group.sample(4000)).coverage).toMatchObject({ ok: false, reason: 'silent' });
  });
});
