import { expect, test } from 'vitest';
import { at, errorAt, LEADER, liveLogs, STANDBY } from '../../../support/live-logs.ts';

const logged = (...minutes) => minutes.map((minute) => ({ time: at(minute), text: errorAt(minute) }));
const restarted = (restartCount) => [{ ...LEADER, restartCount }, STANDBY];

test('the pods are read when CloudWatch has no log, and a line of the same millisecond as the last is not lost', async () => {
  const logs = await liveLogs({ podLogs: { current: logged(-200, -2, -1) } });
  expect(await logs.audit(0)).toMatchObject({
    source: 'pods in karpenter',
    minutesSeen: [-2, -1],
    trusted: { from: at(-90), to: at(0) },
  });
  logs.podLogs.current.push(...logged(-1, 4));
  expect(await logs.audit(5)).toMatchObject({ minutesSeen: [-1, 4], skipped: undefined });
  expect(await logs.audit(10)).toMatchObject({ minutesSeen: [], records: [{ commit: 'b897114' }] });
});

test('the time before the pods were created does not count as quiet', async () => {
  const logs = await liveLogs({ replicas: [{ ...LEADER, started: -3 }], podLogs: { current: [] } });
  expect((await logs.audit(0)).trusted).toEqual({ from: at(-3), to: at(0) });
});

test('the previous container is read after a restart, and only then', async () => {
  const logs = await liveLogs({ podLogs: { previous: logged(-5), current: logged(-1) } });
  expect((await logs.audit(0)).minutesSeen).toEqual([-1]);
  Object.assign(logs, { replicas: restarted(1), podLogs: { previous: logged(-1, 2), current: logged(3) } });
  expect(await logs.audit(5)).toMatchObject({ minutesSeen: [2, 3], skipped: undefined });
});

test('a run that the kubelet gives as both previous and current is counted once', async () => {
  const logs = await liveLogs({
    replicas: restarted(4),
    podLogs: { previous: logged(-2, -1), current: logged(-2, -1) },
  });
  expect((await logs.audit(0)).minutesSeen).toEqual([-2, -1]);
});

test.for([
  ['lines', 12_000, 10],
  ['bytes', 1000, 12_000],
])('too many %s leave out the oldest, and the gap is reported', async ([, count, length]) => {
  const current = Array.from({ length: count }, (_, index) => (index + 1 - count) / 1000).map((minute) => ({
    time: at(minute),
    text: errorAt(minute, 'x'.repeat(length)),
  }));
  const { minutesSeen, skipped, trusted } = await (await liveLogs({ podLogs: { current } })).audit(0);
  expect([minutesSeen.at(-1), minutesSeen.length < count]).toEqual([0, true]);
  expect([skipped.to, trusted.from]).toEqual([at(minutesSeen[0]), at(minutesSeen[0])]);
});

test.for([
  ['a rotated file', { podLogs: { current: logged(4) } }, 'no longer has'],
  ['a deleted pod', { replicas: [STANDBY] }, 'was deleted'],
  ['a pod whose log is refused', { podLogs: {} }, 'HTTP 400'],
])('%s is a gap in which silence is not trusted', async ([, change, why]) => {
  const logs = await liveLogs({ podLogs: { current: logged(-1) } });
  await logs.audit(0);
  const { skipped, trusted } = await Object.assign(logs, change).audit(5);
  expect(skipped).toEqual({ from: at(0), to: trusted.from, why: expect.stringContaining(why) });
});

test('no line is counted twice as CloudWatch comes and goes', async () => {
  const logs = await liveLogs({ podLogs: { current: [] } });
  const seen = [];
  for (const [minute, refusal] of [
    [0, 'AccessDeniedException'],
    [5],
    [10, 'AccessDeniedException'],
    [15],
    [20, 'ResourceNotFoundException'],
  ]) {
    logs.ship(minute - 1);
    logs.podLogs.current.push(...logged(minute - 1));
    logs.refuse = () => refusal;
    const { source, minutesSeen } = await logs.audit(minute);
    seen.push(`${source.split(' ')[0]} ${minutesSeen}`);
  }
  expect(seen).toEqual(['pods -1', 'CloudWatch 4', 'pods 9', 'CloudWatch 14', 'pods 19']);
});

test("without the Role, CloudWatch's reason stands, and the Role is named", async () => {
  expect((await (await liveLogs()).audit(0)).coverage).toMatchObject({
    reason: 'missing',
    detail: expect.stringContaining('kubectl apply -n karpenter -f infra/rbac-logs.yaml'),
  });
});
