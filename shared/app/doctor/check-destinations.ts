/** `karpwatch doctor`, inside the deliver function: tries each destination, bypassing the outbox. */

import { codeOf, messageOf } from '../../base/errors.ts';
import { iso } from '../../base/time.ts';
import type { Step } from '../../core/findings/finding.ts';
import { parseClusterArn } from '../../core/model/cluster.ts';
import { safe } from '../../core/remedies/commands.ts';
import type { Stack } from '../../io/config/environment.ts';
import { clusterTopicArn, fleetTopicArn } from '../../io/config/names.ts';
import type { Destinations } from '../delivery/deliver.ts';
import { findingMessage } from '../delivery/slack/messages.ts';
import { bucketStore } from '../history/storage/bucket.ts';
import { broken, type DoctorCheck, type DoctorRequest, passed, skipped } from './checks.ts';
import { testNotices } from './test-notice.ts';

const REDEPLOY = safe(
  "Deploy again, to restore the resource and the function's permissions. Check that the key alias/karpwatch is enabled, and that no service control policy denies the call.",
  'npm run deploy',
);

const SLACK_FIXES: [RegExp, string][] = [
  [
    /secret_unreadable/,
    "Store the secret under that name in the stack's region, encrypted with AWS's default key or alias/karpwatch.",
  ],
  [/secret_malformed/, "Store the webhook's URL or the bot token there, with nothing around it."],
  [/channel_unset/, 'Set slack.channel in karpwatch.yml, and deploy again.'],
  [
    /not_in_channel|channel_not_found/,
    "Invite the app to the channel with /invite @karpwatch, or correct the channel's name in karpwatch.yml.",
  ],
  [/is_archived/, 'Unarchive the channel, or choose another.'],
  [/missing_scope/, 'Give the app the scope chat:write, and install it again.'],
  [
    /invalid_auth|invalid_token|token_revoked|account_inactive|no_service/,
    'Install the Slack app again, and store its new token or URL.',
  ],
];

const slackFix = (error: unknown): Step[] => [
  safe(
    SLACK_FIXES.find(([pattern]) => pattern.test(`${codeOf(error)} ${messageOf(error)}`))?.[1] ??
      'Fix the cause that the error names. If Slack is down, wait.',
  ),
  safe('Then resend the notices that Slack rejected.', 'karpwatch replay'),
];

async function tried(link: DoctorCheck['link'], subject: string, work: () => Promise<string>): Promise<DoctorCheck> {
  try {
    return passed(link, subject, await work());
  } catch (error) {
    return broken(link, subject, messageOf(error), link === 'slack' ? slackFix(error) : [REDEPLOY]);
  }
}

export function checkDestinations(
  { clusterArn, testNotice }: DoctorRequest,
  stack: Stack,
  { topics, slack }: Destinations,
): Promise<DoctorCheck[]> {
  const cluster = parseClusterArn(clusterArn ?? '');
  const [opened, resolved] = testNotices(
    cluster ?? { id: 'karpwatch', name: 'karpwatch', account: null, region: null },
    Date.now(),
  );
  const notices = testNotice ? [opened, resolved] : [];
  const topicNote = testNotice ? 'a test notice and its resolution were sent' : '';

  const ownTopic =
    cluster &&
    tried('topic', clusterTopicArn(stack.home, cluster), async () => {
      await topics.reconcile(cluster);
      for (const notice of notices) await topics.publishToCluster(cluster, notice);
      return topicNote;
    });
  const fleetTopic = tried('topic', fleetTopicArn(stack.home), async () => {
    const subscribers = await topics.fleetSubscribers();
    for (const notice of notices) await topics.publishToFleet(notice);
    return subscribers === 0 ? 'nobody has subscribed' : topicNote;
  });
  const channels = [...slack].map(([address, channel]) =>
    tried('slack', address, async () => {
      const client = await channel.connect();
      await (testNotice ? client.post(findingMessage(opened, channel)) : client.check());
      return testNotice ? 'a test notice was posted' : 'the secret is accepted; only --test-notice tries the channel';
    }),
  );
  return Promise.all([
    ...(ownTopic ? [ownTopic] : []),
    fleetTopic,
    ...(channels.length > 0 ? channels : [skipped('slack', 'it is not configured')]),
    tried('bucket', stack.bucket, () => writeProbe(stack.bucket)),
  ]);
}

/** Nothing can be deleted from the bucket, so the probes are tiny, one a day, and beside the history. */
const writeProbe = (bucket: string): Promise<string> =>
  bucketStore(bucket)
    .create(`doctor/${iso(Date.now()).slice(0, 10)}`, '{}')
    .then(() => '');
