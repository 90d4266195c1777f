import fc from 'fast-check';
import { expect, test } from 'vitest';
import { emailOf, subjectOf } from '../../../shared/app/delivery/email.ts';
import { findingMessage, replyMessage } from '../../../shared/app/delivery/slack/messages.ts';
import { summaryMessage } from '../../../shared/app/delivery/slack/summaries.ts';
import { memberOf } from '../../../shared/app/delivery/slack/thread-state.ts';
import { liveState, timeline } from '../../support/audits.ts';
import { commandsOf } from '../../support/command-line.ts';
import { dumpedCrds } from '../../support/crds.ts';
import { admissionConfigs, controller } from '../../support/objects.ts';
import { scaled } from '../../support/scale.ts';
import { textsIn, withinLimits } from '../../support/servers/slack.ts';

const HERE = { region: 'eu-west-1' };

const sample = async () =>
  (
    await timeline()(
      0,
      await liveState([...controller('1.0.2'), ...dumpedCrds('1.0.2'), ...admissionConfigs('0.37.3')]),
    )
  ).notices[0];

const saying = (notice, text) => ({
  ...notice,
  cluster: { ...notice.cluster, name: text },
  finding: {
    ...notice.finding,
    title: text,
    cause: text,
    evidence: [{ source: 'log', text }],
    impact: text,
    avoid: Array(9).fill(text),
    remedy: Array(30).fill({ text, command: text, risk: 'safe' }),
  },
});

test('outside text cannot mention anyone, forge a link, or break a limit of Slack or SNS', async () => {
  const notice = await sample();
  const pieces = fc.constantFrom(
    '<!channel>',
    '<https://evil.example|docs>',
    '```',
    '&',
    '\n',
    '\x1b[2J',
    '😀'.repeat(900),
    'x'.repeat(4000),
    ' ',
  );
  fc.assert(
    fc.property(fc.array(pieces), (parts) => {
      const hostile = saying(notice, parts.join(''));
      const members = Array.from({ length: 300 }, (_, index) => ({
        ...memberOf(hostile),
        cluster: index + hostile.cluster.name,
      }));
      for (const message of [
        findingMessage(hostile, HERE),
        replyMessage(hostile, []),
        summaryMessage({ ...hostile, members }, HERE),
      ]) {
        expect(withinLimits(message)).toBe(true);
        expect(textsIn(message.blocks).join('').length).toBeLessThan(13_000);
        expect(message.text).not.toMatch(/[<>]/);
        expect(JSON.stringify(message.blocks)).not.toContain('mrkdwn');
        expect(textsIn(message).every((text) => text.isWellFormed())).toBe(true);
      }
      expect(subjectOf(hostile)).toMatch(/^[!-~][ -~]{0,98}$/);
      expect(emailOf(hostile)).not.toContain('\x1b');
    }),
    { seed: 1, numRuns: scaled(150) },
  );
});

test('an email names the cluster and keeps each command on one line', async () => {
  const notice = await sample();
  const lines = emailOf(notice)
    .split('\n')
    .map((line) => line.trim());
  expect(lines).toEqual(
    expect.arrayContaining(['Cluster prod (111122223333, eu-west-1)', ...commandsOf(notice.finding)]),
  );
});

test('a message has the cluster, the fix, the links and the command that silences it', async () => {
  const notice = await sample();
  notice.finding.evidence.push({ source: 'log', text: 'rejected', link: 'https://console.example/lines' });
  const message = findingMessage(notice, { ...HERE, docsUrl: 'https://docs.example/docs/' }, [
    'U0123456',
    'S0123456',
    'here',
  ]);
  expect(textsIn(message.blocks)).toEqual(
    expect.arrayContaining([
      expect.stringContaining('prod (111122223333, eu-west-1)'),
      ...commandsOf(notice.finding),
      ...notice.finding.avoid,
      `karpwatch silence add --region eu-west-1 --finding ${notice.key} --for 4h --reason 'WHY'`,
      '<@U0123456> <!subteam^S0123456> <!here>',
    ]),
  );
  for (const url of ['https://console.example/lines', 'https://docs.example/docs/rules/webhook-stale-admission.md'])
    expect(JSON.stringify(message)).toContain(`"url":"${url}"`);
});

test('a fix that is too long is cut between steps, and says where the rest is', async () => {
  const notice = await sample();
  notice.finding.remedy[1].command = `kubectl delete ${'x'.repeat(3000)}`;
  const texts = textsIn(findingMessage(notice, HERE).blocks);
  expect(texts.filter((text) => text.startsWith('kubectl'))).toEqual([]);
  expect(texts).toContain(`karpwatch status --region eu-west-1 --finding ${notice.key} --details`);
});
