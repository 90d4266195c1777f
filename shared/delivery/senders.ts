import { type Notice, noticeSchema } from '../findings/notice.ts';
import { parseClusterArn } from '../snapshot/cluster.ts';
import type { Destination, Letter } from '../store/store.ts';
import type { Sender } from './drain.ts';
import type { Topics } from './sns.ts';

export interface Channels {
  topics: Topics;
  /** Absent where Slack is not configured. */
  slack?(notice: Notice): Promise<void>;
  archive(line: string): Promise<void>;
}

const noticeIn = ({ body }: Letter): Notice => noticeSchema.parse(JSON.parse(body ?? ''));

export const sendersFor = ({ topics, slack, archive }: Channels): Record<Destination, Sender> => ({
  async 'cluster-topic'(letter) {
    const cluster = parseClusterArn(letter.clusterId);
    if (!cluster) throw new Error(`${letter.clusterId} is not an EKS cluster, so it has no topic`);
    await (letter.body === null ? topics.open(cluster) : topics.publishToCluster(cluster, noticeIn(letter)));
  },
  'fleet-topic': (letter) => topics.publishToFleet(noticeIn(letter)),
  // Slack's letters outlive its setting only if a deploy has switched it off, and then they are not wanted.
  slack: async (letter) => slack?.(noticeIn(letter)),
  history: ({ body }) => archive(body ?? ''),
});
