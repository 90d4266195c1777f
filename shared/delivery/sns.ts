import {
  CreateTopicCommand,
  NotFoundException,
  PublishCommand,
  SetTopicAttributesCommand,
  SNSClient,
} from '@aws-sdk/client-sns';
import { clientOptions } from '../config/aws.ts';
import type { Home, Stack } from '../config/environment.ts';
import type { Notice } from '../findings/notice.ts';
import { type EksCluster, labelOf } from '../snapshot/cluster.ts';
import { oneLine } from '../text.ts';
import { findingLines } from './plain-text.ts';
import { headline } from './wording.ts';

const LONGEST_SUBJECT = 99;
const EMAIL_WIDTH = 100;

/** A cluster's name is unique only within its account and region. */
const topicName = ({ account, region, name }: EksCluster): string => `karpwatch-${account}-${region}-${name}`;

export const topicArn = (home: Home, cluster: EksCluster): string =>
  `arn:${home.partition}:sns:${home.region}:${home.account}:${topicName(cluster)}`;

/** SNS refuses a subject that is long, has a line break or is not ASCII. */
export function subjectOf(notice: Notice): string {
  const subject = oneLine(`${headline(notice)} ${notice.cluster.name}: ${notice.finding.title}`).replace(
    /[^ -~]/g,
    '?',
  );
  return subject.length > LONGEST_SUBJECT ? `${subject.slice(0, LONGEST_SUBJECT - 3)}...` : subject;
}

export const emailOf = (notice: Notice): string =>
  [
    `${headline(notice)}: ${oneLine(notice.finding.title)}`,
    `Cluster ${oneLine(labelOf(notice.cluster))}`,
    '',
    ...findingLines(notice.finding, EMAIL_WIDTH),
  ].join('\n');

export interface Topics {
  open(cluster: EksCluster): Promise<void>;
  publishToCluster(cluster: EksCluster, notice: Notice): Promise<void>;
  publishToFleet(notice: Notice): Promise<void>;
}

export function snsTopics({ home, keyAlias, fleetTopic }: Stack, client = new SNSClient(clientOptions({}))): Topics {
  /** CreateTopic fails on a topic that exists with other attributes, so the key is set apart. */
  async function open(cluster: EksCluster): Promise<void> {
    const { TopicArn } = await client.send(new CreateTopicCommand({ Name: topicName(cluster) }));
    await client.send(
      new SetTopicAttributesCommand({ TopicArn, AttributeName: 'KmsMasterKeyId', AttributeValue: keyAlias }),
    );
  }

  return {
    open,

    async publishToCluster(cluster, notice) {
      const input = {
        TopicArn: topicArn(home, cluster),
        Subject: subjectOf(notice),
        MessageStructure: 'json',
        Message: JSON.stringify({ default: JSON.stringify(notice), email: emailOf(notice) }),
      };
      try {
        await client.send(new PublishCommand(input));
      } catch (error) {
        if (!(error instanceof NotFoundException)) throw error;
        await open(cluster);
        await client.send(new PublishCommand(input));
      }
    },

    async publishToFleet(notice) {
      await client.send(
        new PublishCommand({ TopicArn: fleetTopic, Subject: subjectOf(notice), Message: JSON.stringify(notice) }),
      );
    },
  };
}
