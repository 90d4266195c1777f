import { expect, test } from 'vitest';
import { minutes } from '../../../shared/base/time.ts';
import { advance } from '../../../shared/core/findings/lifecycle.ts';
import { unread } from '../../../shared/core/model/read.ts';
import { unreadState } from '../../../shared/core/model/state.ts';
import { liveState, logRead, timeline } from '../../support/audits.ts';
import { certificate } from '../../support/certificates.ts';
import { dumpedCrds } from '../../support/crds.ts';
import { commitOf, ERRORS } from '../../support/log-lines.ts';
import {
  admissionConfigs,
  ago,
  appliedAt,
  controller,
  conversionTo,
  foreignWebhooks,
  NOW,
  nodePool,
} from '../../support/objects.ts';

const { caBundle } = await certificate('karpenter', NOW);
const fixed = () => liveState([...controller('1.0.2'), ...dumpedCrds('1.0.2')]);
const stale = () => liveState([...controller('1.0.2'), ...dumpedCrds('1.0.2'), ...admissionConfigs('0.37.3')]);
const lost = unreadState(unread('unreachable', 'no answer'));
const rejected = { errors: [ERRORS.rejected()], logs: logRead(0, 0) };

test('a fault is announced, left alone, resolved, and reopened under the same key', async () => {
  const audit = timeline();
  const states = [stale, stale, fixed, fixed, stale];
  const heard = [];
  for (const [index, state] of states.entries()) heard.push((await audit(index * 20, await state())).notices);
  expect(heard.map((notices) => notices.map(({ type }) => type))).toEqual([
    ['opened'],
    [],
    ['resolved'],
    [],
    ['opened'],
  ]);
  expect(new Set(heard.flat().map(({ key }) => key)).size).toBe(1);
  expect(new Set(heard.flat().map(({ id }) => id)).size).toBe(3);
  expect(heard[4][0].finding).toMatchObject({ firstSeen: ago(-80), resolvedAt: null });
});

test('losing access to a cluster resolves nothing, and regaining it escalates nothing', async () => {
  const audit = timeline();
  await audit(0, await stale());
  expect((await audit(5, lost)).findings[0]).toMatchObject({ rule: 'webhook-stale-admission', status: 'firing' });
  expect((await audit(10, lost, rejected)).findings[0]).toMatchObject({ confidence: 'confirmed' });
  expect((await audit(15, await stale())).said).toEqual([]);
});

test('a line from before the fix that arrives late reopens nothing, and a newer one does', async () => {
  const audit = timeline();
  await audit(0, await stale(), rejected);
  await audit(5, await fixed());
  expect((await audit(6, lost, { errors: [{ text: ERRORS.rejected(), time: NOW + minutes(4) }] })).said).toEqual([]);
  expect((await audit(7, lost, rejected)).said).toEqual(['opened webhook-stale-admission']);
});

test('a fault that clears inside its grace period is never announced', async () => {
  const audit = timeline();
  const starting = (bundle) =>
    liveState([...controller('0.30.0', { startedAt: ago(0) }), ...admissionConfigs('0.30.0', { caBundle: bundle })]);
  expect(await audit(1, await starting(undefined))).toMatchObject({ said: [], findings: [{ status: 'pending' }] });
  expect(await audit(6, await starting(caBundle))).toMatchObject({ said: [], findings: [] });
});

test('log evidence persists across audits, and expires only with time in a trusted log', async () => {
  const audit = timeline();
  const state = await liveState([
    ...controller('1.0.1'),
    ...dumpedCrds('1.0.2', conversionTo({ caBundle })),
    nodePool('old', appliedAt('v1beta1')),
  ]);
  const confidenceAt = async (minute, options) => (await audit(minute, state, options)).findings[0].confidence;
  expect((await audit(0, state)).said).toEqual(['opened conversion-panic']);
  expect((await audit(5, state, { errors: [ERRORS.panic()], logs: logRead(0, 5) })).said).toEqual([
    'escalated conversion-panic',
  ]);
  expect(await confidenceAt(60, { logs: logRead(0, 60) })).toBe('confirmed');
  expect(await confidenceAt(200, { logs: logRead(0, 60) })).toBe('confirmed');
  expect(await confidenceAt(300, { logs: logRead(290, 300) })).toBe('confirmed');
  expect(await confidenceAt(400, { logs: logRead(290, 400) })).toBe('latent');
});

test('the version that the log once gave still rules out a wrong remedy when the log has no new commit', async () => {
  const audit = timeline();
  await audit(0, lost, { errors: [{ text: ERRORS.rejected(), time: NOW, commit: commitOf('0.37.3') }] });
  expect(await audit(5, lost)).toMatchObject({ karpenter: { version: '0.37.3' }, said: [] });
});

test('a destination that is added later is notified of what is open, and the others are not', async () => {
  const audit = timeline();
  await audit(0, await stale());
  const { items } = await audit(5, await stale(), { slack: { parameter: '/slack', routes: [] } });
  expect(items.map(({ destination }) => destination)).toEqual(['slack']);
});

test('uninstalling Karpenter withdraws its findings', async () => {
  const audit = timeline();
  await audit(0, await stale());
  expect((await audit(5, await liveState(foreignWebhooks()))).notices).toMatchObject([
    { finding: { resolution: 'withdrawn' } },
  ]);
});

test('a cause takes the severity of its symptom, which gets its grace again when the cause goes', () => {
  const seen = (rule, severity, at, explainedBy = []) => ({
    check: { rule },
    observations: [
      {
        kind: 'harm',
        subject: '',
        severity,
        confidence: 'confirmed',
        links: { explainedBy, explains: true, scope: [] },
        since: 0,
        until: at,
        grace: minutes(10),
      },
    ],
  });
  const step = (known, minute, withCause) => {
    const at = minutes(minute);
    const cause = withCause
      ? seen('cause', 'warning', at)
      : { check: { rule: 'cause' }, observations: [], followups: new Map([['', { kind: 'recovery' }]]) };
    return advance(known, [cause, seen('symptom', 'critical', at, ['cause'])], {
      clusterId: 'c',
      at,
      hasStore: true,
      silences: [],
    });
  };
  const symptomIn = (known) => known.find(({ finding }) => finding.rule === 'symptom').finding;

  const folded = step([], 20, true);
  expect(folded[0].finding.severity).toBe('critical');
  expect(symptomIn(folded).causedBy).toBe(folded[0].finding.id);
  const freed = step(step(folded, 25, false), 30, false);
  expect(symptomIn(freed)).toMatchObject({ status: 'pending', causedBy: null });
  expect(symptomIn(step(freed, 35, false)).status).toBe('firing');
});

test('an upgrade toward an unsupported Kubernetes fires until it has plainly failed', async () => {
  const audit = timeline();
  const state = await liveState([...controller('1.0.14'), ...dumpedCrds('1.0.2')], { kubernetesVersion: '1.31.4' });
  const said = [];
  for (const [minute, upgradingTo] of [[0], [5, '1.32'], [60], [200]])
    said.push((await audit(minute, state, { upgradingTo })).said);
  expect(said).toEqual([[], ['opened k8s-version-incompatible'], [], ['resolved k8s-version-incompatible']]);
});
