import { drain } from '../shared/delivery/drain.ts';
import { sendersFor } from '../shared/delivery/senders.ts';
import { slackSecretReader, slackSender } from '../shared/delivery/slack.ts';
import { snsTopics } from '../shared/delivery/sns.ts';
import { bucketArchive } from '../shared/history/bucket.ts';
import { dynamoStore } from '../shared/store/dynamodb.ts';
import { mailboxSchema } from '../shared/store/store.ts';
import { config, logger, stack } from './deployment.ts';
import { queueHandler } from './queue-handler.ts';

const store = dynamoStore(stack.table);
const senders = sendersFor({
  topics: snsTopics(stack),
  slack: config.slack && slackSender(config.slack, slackSecretReader(config.slack)),
  archive: bucketArchive(stack.bucket),
});

export const handler = queueHandler(mailboxSchema, async (mailbox) => {
  logger.info('delivered', { ...mailbox, letters: await drain(store, mailbox, senders[mailbox.destination]) });
});
