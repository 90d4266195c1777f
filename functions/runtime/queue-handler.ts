import { BatchProcessor, EventType, processPartialResponse } from '@aws-lambda-powertools/batch';
import type { Context, SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda';
import type * as z from 'zod';
import { describeIssues } from '../../shared/base/errors.ts';
import { parseJson } from '../../shared/base/json.ts';
import { logger } from './deployment.ts';

/** A message that fails goes back to the queue, and in the end to the dead-letter queue. A batch is one message. */
export function queueHandler<Message>(
  schema: z.ZodType<Message>,
  /** `endsAt` is when Lambda will stop the function. */
  handle: (message: Message, endsAt: number) => Promise<void>,
): (event: SQSEvent, context: Context) => Promise<SQSBatchResponse> {
  const processor = new BatchProcessor(EventType.SQS);

  async function handleRecord({ body, messageId }: SQSRecord, context: Context): Promise<void> {
    const message = schema.safeParse(parseJson(body));
    try {
      if (!message.success) throw new Error(`the message is malformed: ${describeIssues(message.error)}`);
      await handle(message.data, Date.now() + context.getRemainingTimeInMillis());
    } catch (error) {
      logger.error('message failed', { messageId, request: message.data, error });
      throw error;
    }
  }

  return (event, context) =>
    processPartialResponse(event, handleRecord, processor, {
      context,
      throwOnFullBatchFailure: false,
    });
}
