import { describe, expect, test } from 'vitest';
import { hours } from '../../../../shared/base/time.ts';
import { at, errorAt, LEADER, liveLogs, SHIPPERS, STANDBY } from '../../../support/live-logs.ts';
import { denial, ERRORS, infoLine } from '../../../support/log-lines.ts';
import { ago } from '../../../support/objects.ts';

const WEB = { pod: 'web-5f6d7c8b9-aaaaa', namespace: 'apps', container: 'web' };
const ELSEWHERE = { ...WEB, node: 'ip-192-0-2-77.ec2.internal' };
const routine = (minute) => infoLine(ago(-minute), '1.0.2');

describe('the cursor', () => {
  test('finds a line that arrives late, and counts none twice, even one shipped twice', async () => {
    const logs = await liveLogs();
    logs.ship(-2);
    expect((await logs.audit(0)).minutesSeen).toEqual([-2]);
    for (const minute of [-2, -4, 3, 30]) logs.ship(minute);
    expect((await logs.audit(5)).minutesSeen).toEqual([3, -4]);
    expect((await logs.audit(10)).minutesSeen).toEqual([]);
    expect((await logs.audit(30)).minutesSeen).toEqual([30]);
  });

  test('stays small in a flood, and still counts nothing twice', async () => {
    const logs = await liveLogs();
    for (let index = 0; index < 5000; index++) logs.ship(-index / 1000);
    const first = await logs.audit(0);
    expect([first.minutesSeen.length, Object.keys(first.cursor.cloudWatch.seen).length]).toEqual([5000, 2000]);
    expect((await logs.audit(1)).minutesSeen).toEqual([]);
  });

  test('spends its budget on the newest lines, says what it skipped, and does not count the skipped time as quiet', async () => {
    const logs = await liveLogs({ shipper: 'Fluentd', maxPages: 2, pageSize: 2 });
    for (const minute of [-40, -30, -20, -10, -1]) logs.ship(minute);
    expect(await logs.audit(0)).toMatchObject({
      minutesSeen: [-1, -10, -20, -30],
      skipped: { from: at(-90), to: at(-30), why: expect.stringContaining('2 pages'), overflow: true },
      trusted: { from: at(-30) },
    });
  });

  test('goes back over a window that throttling cut short', async () => {
    const logs = await liveLogs({ pageSize: 1 });
    logs.ship(-1, routine(-1));
    await logs.audit(0);
    for (const minute of [1, 29]) logs.ship(minute);
    logs.refuse = ({ nextToken }) => nextToken === '1' && 'ThrottlingException';
    expect(await logs.audit(30)).toMatchObject({ minutesSeen: [29], skipped: { from: at(0), to: at(29) } });
    logs.refuse = undefined;
    expect(await logs.audit(35)).toMatchObject({ minutesSeen: [1], skipped: undefined });
  });

  test('says so after a gap too long to catch up on', async () => {
    const logs = await liveLogs();
    logs.ship(-1);
    await logs.audit(0);
    expect((await logs.audit(600)).skipped).toMatchObject({ from: at(0), to: at(600) - hours(6) });
  });
});

describe.for(Object.keys(SHIPPERS))('with %s', (shipper) => {
  test("the log is found, nobody else's line is downloaded, and a steady audit makes two or three calls", async () => {
    const logs = await liveLogs({ shipper });
    for (const minute of [-2, 3]) {
      logs.ship(minute);
      logs.ship(minute, errorAt(minute, 'foreign'), { ...WEB, namespace: 'karpenter' });
    }
    for (const [minute, seen] of [
      [0, -2],
      [5, 3],
    ]) {
      expect((await logs.audit(minute)).minutesSeen).toEqual([seen]);
      expect(JSON.stringify(logs.downloaded)).not.toContain('foreign');
    }
    // These two name their streams after nodes, and the standby replica's node has none.
    const calls = ['Container Insights', 'OTel'].includes(shipper) ? 3 : 2;
    expect(logs.calls).toEqual(Array(calls).fill('FilterLogEvents'));
  });

  test('phrases that overflow one pattern all reach the server, and routine lines stay there', async () => {
    const phrases = Array.from({ length: 80 }, (_, index) => `phrase (${index}) of the team's`);
    const logs = await liveLogs({ shipper, phrases });
    for (let index = 0; index < 500; index++) logs.ship(-3, routine(-3));
    logs.ship(-2, errorAt(-2, phrases[0]));
    logs.ship(-1, errorAt(-1, phrases[79]));
    const { minutesSeen, records, trusted } = await logs.audit(0);
    expect([minutesSeen.sort(), records.at(-1).commit, trusted]).toEqual([
      [-1, -2],
      'b897114',
      { from: at(-90), to: at(-1) },
    ]);
    expect(logs.downloaded.length).toBeLessThan(50);
  });

  test('a flood of one error hides no other, and the time that it filled does not count as quiet', async () => {
    const logs = await liveLogs({ shipper, maxPages: 4, pageSize: 10 });
    logs.ship(-1, routine(-1));
    await logs.audit(0);
    logs.ship(0.5, errorAt(0.5, `launching nodeclaim, ${denial('iam:PassRole')}`));
    for (let index = 1; index <= 100; index++)
      logs.ship(index / 20, errorAt(index / 20, `launching nodeclaim, all requested instance types were unavailable`));
    const { lines, skipped, trusted } = await logs.audit(5);
    expect(lines.filter(({ text }) => text.includes('iam:PassRole'))).toHaveLength(1);
    expect([skipped.from, skipped.to, trusted.from]).toEqual([at(0), at(3.05), at(3.05)]);
  });

  test("a panic's trace is fetched and joined, once", async () => {
    const logs = await liveLogs({ shipper });
    const trace = ['panic: boom', 'goroutine 1 [running]:', 'panic({0x1, 0x2})', 'main.main()', '\tmain.go:12 +0x1d'];
    for (const line of [routine(-1), ...trace, routine(-1)]) logs.ship(-1, line);
    logs.ship(-1, 'foreign', WEB);
    expect((await logs.audit(0)).lines).toMatchObject([{ text: expect.stringMatching(/^panic: boom.*main\.go:12/s) }]);
    expect(JSON.stringify(logs.downloaded)).not.toContain('foreign');
    expect((await logs.audit(5)).lines).toEqual([]);
  });
});

test('lines that Fargate cut at 16 KB are joined, and counted once even past the limit on lookups', async () => {
  const logs = await liveLogs({ shipper: 'Blueprints' });
  for (let minute = -12; minute < 0; minute++) {
    const line = errorAt(minute, `${'x'.repeat(17_000)} ERROR at the end`);
    logs.put(minute, SHIPPERS.Blueprints(line.slice(0, 16_384), LEADER, { tag: 'P', minute }));
    logs.put(minute, SHIPPERS.Blueprints(line.slice(16_384), LEADER, { minute }));
  }
  const { lines } = await logs.audit(0);
  expect(lines.map(({ level, text }) => [level, text.slice(-7)])).toEqual(Array(12).fill(['ERROR', 'the end']));
  expect(logs.calls.length).toBeLessThan(24);
});

describe('attributing lines to the controller', () => {
  const EARLIER = { pod: 'karpenter-5f6d7c8b9-aaaaa', node: 'ip-192-0-2-77.ec2.internal' };

  test.for([
    ['an earlier pod of the Deployment, on another node', EARLIER, {}, true],
    ['that pod, in a group shared between clusters', EARLIER, { shipper: 'the chart' }, false],
    ['a namesake in another namespace', { namespace: 'apps' }, {}, false],
    ['another Deployment with a similar name', { pod: 'karpenter-exporter-5f6d7c8b9-aaaaa' }, {}, false],
    ['a likely pod, where the cluster was never read', EARLIER, { replicas: null }, true],
    ['any other pod there', { pod: 'argocd-server-5f6d7c8b9-aaaaa' }, { replicas: null }, false],
  ])('a line from %s is accepted or dropped', async ([, from, options, believed]) => {
    const logs = await liveLogs(options);
    logs.ship(-2, routine(-2));
    logs.ship(-1, undefined, from);
    expect((await logs.audit(0)).minutesSeen).toEqual(believed ? [-1] : []);
  });

  test("another cluster's Karpenter in a shared group is not even downloaded", async () => {
    const logs = await liveLogs({ shipper: 'the chart' });
    logs.ship(-1, undefined, EARLIER);
    expect([(await logs.audit(0)).coverage.reason, logs.downloaded]).toEqual(['silent', []]);
  });

  test("a pod that prints the controller's envelope is ignored", async () => {
    const logs = await liveLogs();
    const ship = SHIPPERS['Container Insights'];
    logs.put(-1, { ...ship('', { ...LEADER, ...WEB }), message: ship(errorAt(-1), LEADER).message });
    expect((await logs.audit(0)).minutesSeen).toEqual([]);
  });

  test('containers that came and went between two audits are read too', async () => {
    const logs = await liveLogs();
    logs.ship(-1);
    await logs.audit(0);
    logs.ship(2, undefined, { id: 'cd'.repeat(32) });
    logs.replicas = [{ ...LEADER, id: 'ef'.repeat(32), restartCount: 2 }, STANDBY];
    expect((await logs.audit(5)).minutesSeen).toEqual([2]);
  });

  test('a named group whose streams and envelopes name no pod needs a stream prefix', async () => {
    const seenWith = async (settings) => {
      const logs = await liveLogs({ group: 'bare', ...settings });
      logs.put(-1, { group: 'bare', stream: 'autoscaler/1', message: errorAt(-1) });
      return (await logs.audit(0)).minutesSeen;
    };
    expect([await seenWith({}), await seenWith({ streamPrefix: 'autoscaler/' })]).toEqual([[], [-1]]);
  });
});

describe('searching', () => {
  test('a line behind many empty pages is found', async () => {
    const logs = await liveLogs({ shipper: 'OTel', examined: 1, maxPages: 2 });
    logs.ship(-3);
    for (let index = 0; index < 12; index++) logs.ship(-1, 'hello', WEB);
    expect(await logs.audit(0)).toMatchObject({ minutesSeen: [-3], skipped: undefined });
  });

  test("OTel's streams of other nodes are not scanned by a steady audit", async () => {
    const logs = await liveLogs({ shipper: 'OTel', examined: 5 });
    logs.ship(-1);
    await logs.audit(0);
    logs.ship(1);
    for (let index = 0; index < 600; index++) logs.ship(2, 'hello', ELSEWHERE);
    expect(await logs.audit(5)).toMatchObject({ minutesSeen: [1], skipped: undefined });
  });

  test('a group that is too large to search is not called silent, and hides no other', async () => {
    const logs = await liveLogs({ examined: 1 });
    for (let index = 0; index < 120; index++) logs.ship(-1, 'hello', ELSEWHERE);
    expect((await logs.audit(0)).coverage).toMatchObject({
      reason: 'failed',
      detail: expect.stringMatching(/too large/),
    });
    logs.put(9, SHIPPERS['the chart'](errorAt(9), LEADER));
    expect((await logs.audit(10)).minutesSeen).toEqual([9]);
  }, 120_000);

  test('a setting names the region, which the source and the links give', async () => {
    const logs = await liveLogs({ region: 'eu-north-1' });
    logs.put(-1, { ...SHIPPERS['Container Insights'](errorAt(-1), LEADER), region: 'eu-north-1' });
    expect(await logs.audit(0)).toMatchObject({
      source: expect.stringContaining('in eu-north-1'),
      lines: [{ link: expect.stringContaining('region=eu-north-1') }],
    });
  });

  test("a denial in the chart's default region is not the reason that no log was found", async () => {
    const logs = await liveLogs();
    logs.refuse = (_, region) => region === 'us-east-1' && 'AccessDeniedException';
    expect((await logs.audit(0)).coverage.reason).toBe('missing');
  });

  test('a cluster with no group pays one call for most audits, and its group is found when it appears', async () => {
    const logs = await liveLogs({ shipper: 'the chart' });
    const searchedAt = [];
    for (let minute = 0; minute < 140; minute += 5) {
      expect((await logs.audit(minute)).coverage.reason).toBe('missing');
      if (logs.calls.length > 1) searchedAt.push(minute);
    }
    expect(searchedAt).toEqual([0, 10, 20, 40, 80]);
    logs.ship(100);
    expect((await logs.audit(140)).minutesSeen).toEqual([100]);
  });

  test('a first line in Container Insights is found by the very next audit', async () => {
    const logs = await liveLogs();
    await logs.audit(0);
    logs.ship(1);
    expect((await logs.audit(5)).minutesSeen).toEqual([1]);
  });

  test('follows the controller when it moves to Fargate', async () => {
    const logs = await liveLogs();
    logs.ship(-1);
    await logs.audit(0);
    logs.replicas = [{ ...LEADER, pod: 'karpenter-5f6d7c8b9-aaaaa', node: 'fargate-ip-192-0-2-5', started: 2 }];
    logs.put(3, SHIPPERS.Blueprints(errorAt(3), logs.replicas[0]));
    expect(await logs.audit(5)).toMatchObject({ source: expect.stringContaining('fargate'), minutesSeen: [3] });
  });

  test('looks elsewhere at once when the group is deleted, and counts no line again there', async () => {
    const logs = await liveLogs();
    logs.ship(-1);
    await logs.audit(0);
    logs.events = [];
    for (const minute of [-1, 3]) logs.put(minute, SHIPPERS.OTel(errorAt(minute), LEADER));
    expect((await logs.audit(5)).minutesSeen).toEqual([3]);
  });
});

describe("an idle controller's silence", () => {
  async function idle(options) {
    const logs = await liveLogs(options);
    logs.ship(-1);
    await logs.audit(0);
    return logs;
  }

  test.for(['Container Insights', 'OTel', 'Fluentd', 'the chart'])(
    'is trusted as far as %s has shipped from its node, and no other node counts',
    async (shipper) => {
      const logs = await idle({ shipper });
      logs.ship(29, `draining ${LEADER.node}`, { ...WEB, node: STANDBY.node });
      expect((await logs.audit(30)).trusted).toEqual({ from: at(-90), to: at(-1) });
      logs.ship(34, 'hello', WEB);
      logs.ship(150, 'from a clock that is ahead', WEB);
      expect((await logs.audit(35)).trusted).toEqual({ from: at(-90), to: at(34) });
    },
  );

  test('is not trusted if its container has never been shipped', async () => {
    const logs = await idle();
    logs.replicas = [{ ...LEADER, id: 'cd'.repeat(32), started: 2 }];
    logs.ship(9, 'hello', WEB);
    expect((await logs.audit(10)).trusted.to).toBe(at(-1));
  });

  test('is not trusted over a backlog that the shipper delivers late', async () => {
    const logs = await idle();
    for (const minute of [20, 40]) await logs.audit(minute);
    logs.ship(5);
    logs.ship(44, 'hello', WEB);
    expect(await logs.audit(45)).toMatchObject({ minutesSeen: [5], trusted: { to: at(44) } });
  });

  test("is proved by the pod's own log where no shipper can, and a line that was not shipped is found there", async () => {
    const logs = await idle({ shipper: 'Blueprints', podLogs: { current: [{ time: at(-1), text: errorAt(-1) }] } });
    expect(await logs.audit(30)).toMatchObject({ minutesSeen: [], trusted: { from: at(-90), to: at(30) } });
    logs.podLogs.current.push({ time: at(32), text: errorAt(32) });
    expect((await logs.audit(35)).minutesSeen).toEqual([32]);
    logs.ship(32);
    expect((await logs.audit(36)).minutesSeen).toEqual([]);
  });
});

describe('an unreadable log', () => {
  test.for([
    ['ResourceNotFoundException', 'missing', 'None of the log groups'],
    ['AccessDeniedException', 'denied', 'refused'],
    ['ThrottlingException', 'failed', 'refused'],
    [['ValidationException', 'This operation is only supported on the Standard log class.'], 'missing', 'Infrequent'],
  ])('%s makes the log %s', async ([error, reason, detail]) => {
    const logs = await liveLogs();
    logs.refuse = () => error;
    expect((await logs.audit(0)).coverage).toEqual({ ok: false, reason, detail: expect.stringContaining(detail) });
  });

  test('a tag that was ignored is named', async () => {
    const logs = await liveLogs({ refusedTag: '/aws/lambda/payments' });
    expect((await logs.audit(0)).coverage.detail).toContain('logs.allowedGroups does not allow /aws/lambda/payments');
  });

  test('a busy group that has never had a line from the controller is silent', async () => {
    const logs = await liveLogs();
    logs.ship(-1, 'hello', WEB);
    expect((await logs.audit(0)).coverage).toMatchObject({ ok: false, reason: 'silent' });
  });

  test('an idle controller is not silent while its shipper ships, and is once that stops', async () => {
    const logs = await liveLogs();
    logs.ship(-1, routine(-1));
    await logs.audit(0);
    logs.ship(2000, 'hello', WEB);
    expect((await logs.audit(2001)).coverage.ok).toBe(true);
    expect((await logs.audit(4000)).coverage).toMatchObject({ ok: false, reason: 'silent' });
  });

  test('a controller with no line since it started is silent', async () => {
    const logs = await liveLogs({ replicas: [{ ...LEADER, started: -30 }] });
    logs.ship(-60, routine(-60));
    expect((await logs.audit(0)).coverage).toMatchObject({ ok: false, reason: 'silent' });
  });
});

test("only the API server's harmful errors about Karpenter's webhooks are taken, once, and do not count as the controller's log", async () => {
  const logs = await liveLogs({ logsApiServer: true });
  const call = (outcome, hook) =>
    `W1201 10:15:30.123456 11 dispatcher.go:217] Failed calling webhook, failing ${outcome} ${hook}: ${ERRORS.rejected(hook)}`;
  const closed = call('closed', 'validation.webhook.karpenter.sh');
  const put = (stream, message) => logs.put(-1, { group: '/aws/eks/prod/cluster', stream, message });
  for (const message of [
    closed,
    call('open', 'validation.webhook.karpenter.sh'),
    `E1201 10:15:30.123457 11 dispatcher.go:213] ${ERRORS.rejected()}`,
    `${call('closed', 'validate.kyverno.svc')} for karpenter`,
    `E1201 10:15:30.123456 11 cacher.go:482] cacher (nodeclaims.karpenter.sh): ${ERRORS.noService()}`,
  ])
    put('kube-apiserver-0a1b', message);
  put('kube-apiserver-audit-0a1b', ERRORS.noService());

  const { lines, coverage, cursor } = await logs.audit(0);
  expect(lines).toEqual([{ text: closed, time: at(-1), link: expect.stringContaining('kube-apiserver-0a1b') }]);
  expect([coverage.ok, cursor.heardAt]).toEqual([false, undefined]);
  expect(JSON.stringify(logs.downloaded)).not.toMatch(/audit|cacher/);
  expect((await logs.audit(5)).lines).toEqual([]);
});
