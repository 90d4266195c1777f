import { inspect } from 'node:util';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { slackSender } from '../../shared/delivery/slack.ts';
import { slackMessage } from '../../shared/delivery/slack-message.ts';
import { emailOf, subjectOf } from '../../shared/delivery/sns.ts';
import { BOT_TOKEN, startSlack, textsIn, withinLimits } from '../servers/slack.ts';
import { liveState, timeline } from '../support/audits.ts';
import { commandsOf } from '../support/command-line.ts';
import { dumpedCrds } from '../support/crds.ts';
import { admissionConfigs, controller } from '../support/objects.ts';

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
    remedy: [{ text, command: text, risk: 'safe' }],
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
      const message = slackMessage(hostile);
      expect(withinLimits(message)).toBe(true);
      expect(message.text).not.toMatch(/[<>]/);
      expect(JSON.stringify(message.blocks)).not.toContain('mrkdwn');
      expect(textsIn(message).every((text) => text.isWellFormed())).toBe(true);
      expect(subjectOf(hostile)).toMatch(/^[!-~][ -~]{0,98}$/);
      expect(emailOf(hostile)).not.toContain('\x1b');
    }),
    { seed: 1, numRuns: 150 },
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

describe('Slack', () => {
  async function send(secretOf, { failWith, ...config } = {}) {
    const slack = Object.assign(await startSlack(), { failWith });
    onTestFinished(slack.stop);
    const sender = slackSender({ parameter: '/slack', apiUrl: slack.apiUrl, ...config }, async () => secretOf(slack));
    return { slack, error: await sender(await sample()).catch((error) => error) };
  }

  test.for([
    ['a webhook', ({ webhookUrl }) => `${webhookUrl}\n`],
    ['a bot token', () => BOT_TOKEN],
  ])('takes a notice through %s', async ([, secret]) => {
    const { slack } = await send(secret, { channel: '#karpenter' });
    expect(slack.messages).toMatchObject([{ text: expect.stringContaining('CRITICAL: prod') }]);
  });

  test.for([
    [
      'an archived channel',
      ({ webhookUrl }) => webhookUrl,
      { failWith: { status: 410, body: 'channel_is_archived' } },
      'channel_is_archived',
    ],
    [
      'an error that quotes the secret',
      ({ webhookUrl }) => webhookUrl,
      { failWith: { status: 502, body: 'no route to not-a-real-webhook-secret' } },
      '502',
    ],
    ['ok: false under HTTP 200', () => BOT_TOKEN, { channel: '#nowhere' }, 'channel_not_found'],
    [
      'a rate limit',
      () => BOT_TOKEN,
      { channel: '#karpenter', failWith: { status: 429, headers: { 'retry-after': '600' } } },
      'rate-limit',
    ],
    ['a token with no channel', () => BOT_TOKEN, {}, 'needs slack.channel'],
    ['a secret that is neither', () => 'not-a-real-anything', {}, 'the parameter /slack holds neither'],
  ])('fails on %s with the reason, and without the secret', async ([, secret, options, reason]) => {
    const { error } = await send(secret, options);
    expect(error.message).toContain(reason);
    expect(inspect(error, { depth: null })).not.toContain('not-a-real');
  });
});
