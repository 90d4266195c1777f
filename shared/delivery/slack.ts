import { SecretsProvider } from '@aws-lambda-powertools/parameters/secrets';
import { SSMProvider } from '@aws-lambda-powertools/parameters/ssm';
import { LogLevel, WebClient } from '@slack/web-api';
import { IncomingWebhook } from '@slack/webhook';
import { clientOptions } from '../config/aws.ts';
import type { SlackConfig } from '../config/schema.ts';
import { messageOf } from '../errors.ts';
import type { Notice } from '../findings/notice.ts';
import { isRecord } from '../text.ts';
import { seconds } from '../time.ts';
import { slackMessage } from './slack-message.ts';

const TIMEOUT = seconds(10);
/** In seconds: a rotated secret takes effect within a minute. */
const SECRET_CACHE = { maxAge: 60 };

export class SlackError extends Error {
  override name = 'SlackError';
}

export function slackSecretReader({ parameter, secret = '' }: SlackConfig): () => Promise<unknown> {
  if (parameter) {
    const parameters = new SSMProvider({ clientConfig: clientOptions({}) });
    return () => parameters.get(parameter, { ...SECRET_CACHE, decrypt: true });
  }
  const region = secret.startsWith('arn:') ? secret.split(':')[3] : undefined;
  const secrets = new SecretsProvider({ clientConfig: clientOptions(region ? { region } : {}) });
  return () => secrets.get(secret, SECRET_CACHE);
}

export function slackSender(
  config: SlackConfig,
  readSecret: () => Promise<unknown>,
): (notice: Notice) => Promise<void> {
  const place = config.parameter ? `the parameter ${config.parameter}` : `the secret ${config.secret}`;
  return async (notice) => {
    const stored = await readSecret().catch((cause) => {
      throw new SlackError(`cannot read ${place}: ${messageOf(cause)}`, { cause });
    });
    const secret = typeof stored === 'string' ? stored.trim() : '';
    const isToken = /^xox[\w.-]+$/.test(secret);
    if (!isToken && !isWebhookUrl(secret))
      throw new SlackError(`${place} holds neither an https webhook URL nor a bot token`);
    try {
      await (isToken
        ? postAsBot(secret, config, notice)
        : new IncomingWebhook(secret, { timeout: TIMEOUT }).send(slackMessage(notice)));
    } catch (error) {
      // No `cause`: the libraries' errors carry the request, and with it the secret, into any log that prints them.
      throw new SlackError(`posting to Slack failed: ${withoutSecret(explain(error), secret)}`);
    }
  };
}

async function postAsBot(token: string, { channel, apiUrl }: SlackConfig, notice: Notice): Promise<void> {
  if (!channel) throw new Error('a bot token needs slack.channel in karpwatch.yml');
  // The queue does the retrying. The client's own would go on for half an hour.
  const client = new WebClient(token, {
    slackApiUrl: apiUrl,
    timeout: TIMEOUT,
    retryConfig: { retries: 0 },
    rejectRateLimitedCalls: true,
    logLevel: LogLevel.ERROR,
  });
  await client.chat.postMessage({ channel, ...slackMessage(notice) });
}

function isWebhookUrl(text: string): boolean {
  if (!URL.canParse(text)) return false;
  const { protocol, hostname } = new URL(text);
  return protocol === 'https:' || (protocol === 'http:' && hostname === '127.0.0.1');
}

/** A webhook gives its reason, such as `channel_is_archived`, only in the body. */
const explain = (error: unknown): string =>
  isRecord(error) && typeof error.body === 'string'
    ? `${messageOf(error)} (${error.body.slice(0, 200)})`
    : messageOf(error);

const withoutSecret = (text: string, secret: string): string =>
  [secret, ...secret.split('/').slice(4)]
    .filter((part) => part.length >= 8)
    .reduce((clean, part) => clean.replaceAll(part, '[secret]'), text);
