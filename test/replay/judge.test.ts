import { expect, test } from 'vitest';
import { ago } from '../support/objects.ts';
import { judge } from './judge.ts';

const at = (minute) => ago(-minute);
const STORY = { rule: 'iam-denied' };
const ABOUT = { brokenAt: at(10), fixedAt: at(30) };

/** An audit at this minute, which sends one notice. With `silent`, the finding changes and nobody is told. */
function said(
  minute,
  type,
  { rule = 'iam-denied', severity = 'critical', resolution = 'fixed', confidence, silent } = {},
) {
  const ending =
    type === 'resolved' ? { status: 'resolved', resolution, resolvedAt: at(minute) } : { status: 'firing' };
  const finding = { id: rule, confidence, ...ending };
  const notice = { at: at(minute), key: rule, type, rule, severity, finding };
  return { report: { at: at(minute), findings: [finding] }, notices: silent ? [] : [notice] };
}

const verdictOn = (audits, story = STORY) =>
  judge(story, { about: ABOUT, audits: [...audits, { report: { at: at(55), findings: [] }, notices: [] }] });

test('one alert after the break and its resolution after the fix are right, and are timed', () => {
  expect(verdictOn([said(13, 'opened'), said(20, 'escalated'), said(37, 'resolved')])).toEqual({
    mistakes: [],
    toAlert: 3,
    toResolution: 7,
  });
});

test.for([
  ['iam-denied never alerted', []],
  ['no-subnets alerted before the break', [said(5, 'opened', { rule: 'no-subnets' })]],
  ['no-subnets alerted instead', [said(12, 'opened', { rule: 'no-subnets' })]],
  ['no-subnets alerted too', [said(12, 'opened'), said(14, 'opened', { rule: 'no-subnets' })]],
  ['it alerted only after the fix', [said(31, 'opened'), said(40, 'resolved')]],
  ['it is still open 25 min after the fix', [said(12, 'opened')]],
  ['it resolved 8 min before the fix', [said(12, 'opened'), said(22, 'resolved')]],
  ['it closed as withdrawn', [said(12, 'opened'), said(32, 'resolved', { resolution: 'withdrawn' })]],
  ['iam-denied alerted 2 times', [said(12, 'opened'), said(15, 'resolved'), said(18, 'opened')]],
  [
    'it closed 5 min after the break, and came back',
    [said(12, 'opened'), said(15, 'resolved', { silent: true }), said(18, 'opened', { silent: true })],
  ],
])('a story is wrong if %s', ([mistake, audits]) => {
  expect(verdictOn(audits).mistakes).toContain(mistake);
});

test('a latent finding of another rule is a mistake only before the break', () => {
  const latentAt = (minute) => said(minute, 'opened', { rule: 'conversion-panic', confidence: 'latent' });
  expect(verdictOn([said(12, 'opened'), latentAt(13), said(33, 'resolved')]).mistakes).toEqual([]);
  expect(verdictOn([latentAt(5)]).mistakes).toContain('conversion-panic alerted before the break');
});

test('a story may forbid a critical alert', () => {
  const audits = [said(12, 'opened', { severity: 'warning' }), said(14, 'escalated'), said(33, 'resolved')];
  expect(verdictOn(audits, { ...STORY, belowCritical: true }).mistakes).toEqual([
    'it is critical, though nodes launch',
  ]);
});

test('a story with no fault is right only while nothing goes above info', () => {
  expect(verdictOn([said(40, 'opened', { severity: 'info' })], {}).mistakes).toEqual([]);
  expect(verdictOn([said(40, 'opened')], {}).mistakes).toEqual(['iam-denied alerted on a healthy cluster']);
});
