import { minutes } from '../../base/time.ts';
import type { Stack } from '../../io/config/environment.ts';
import type { Config } from '../../io/config/schema.ts';
import { bucketArchive } from '../history/storage/bucket.ts';
import type { Destinations } from './deliver.ts';
import { slackTargets } from './receivers.ts';
import { connectToSlack, slackSecretReader } from './slack/client.ts';
import { snsTopics } from './sns.ts';

/** The real destinations of a deployment. */
export function destinationsOf(stack: Stack, { slack, docsUrl, sweepMinutes }: Config): Destinations {
  const common = { region: stack.home.region, docsUrl, sweepInterval: minutes(sweepMinutes) };
  const channels = [...(slack ? slackTargets(slack) : [])].map(([address, target]) => {
    const readSecret = slackSecretReader(target);
    const connect = () => connectToSlack({ ...target, apiUrl: slack?.apiUrl }, readSecret);
    return [address, { ...common, connect }] as const;
  });
  return { topics: snsTopics(stack), slack: new Map(channels), archive: bucketArchive(stack.bucket) };
}
