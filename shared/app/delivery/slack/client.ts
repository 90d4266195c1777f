/** Calls Slack with a bot token or an incoming webhook, and sorts its errors into transient and permanent. */
import { SecretsProvider } from '@aws-lambda-powertools/parameters/secrets';
import { SSMProvider } from '@aws-lambda-powertools/parameters/ssm';
import { LogLevel, WebAPIPlatformError, WebAPIRateLimitedError, WebClient } from '@slack/web-api';
import { IncomingWebhook, IncomingWebhookHTTPError } from '@slack/webhook';
import { messageOf } from '../../../base/errors.ts';
import { minutes, seconds } from '../../../base/time.ts';
import { clientOptions } from '../../../io/aws/clients.ts';
import type { SlackTarget } from '../../../io/config/slack-settings.ts';
import { RateLimited, Refused } from '../failures.ts';
import type { SlackMessage } from './blocks.ts';

const TIMEOUT = seconds(10);
/** In seconds: a rotated secret takes effect within a minute. */
const SECRET_CACHE = { maxAge: 60 };

/** The `ok: false` errors on Slack's side. Any other would recur on a retry. */
const TRANSIENT = ['internal_error', 'service_unavailable', 'request_timeout', 'fatal_error', 'team_added_to_org'];
const THROTTLING = ['ratelimited', 'rate_limited', 'message_limit_exceeded'];
const UNEDITABLE = ['message_not_found', 'cant_update_message', 'edit_window_closed'];

export interface MessageRef {
  /** The channel's id, which an edit needs in place of its name. */
  channel: string;
  ts: string;
}

export interface Slack {
  /** A webhook does not say where the message went. */
  post(message: SlackMessage): Promise<MessageRef | undefined>;
  /** Fails if Slack does not accept the secret. It posts nothing. */
  check(): Promise<void>;
  /** Only a bot has them. */
  threads?: {
    /** False if the message is gone, or can no longer be changed. */
    edit(root: MessageRef, message: SlackMessage): Promise<boolean>;
    reply(root: MessageRef, message: SlackMessage, alsoToChannel: boolean): Promise<void>;
  };
}

export function slackSecretReader({ parameter, secret = '' }: SlackTarget): () => Promise<unknown> {
  if (parameter) {
    const parameters = new SSMProvider({ clientConfig: clientOptions({}) });
    return () => parameters.get(parameter, { ...SECRET_CACHE, decrypt: true });
  }
  const region = secret.startsWith('arn:') ? secret.split(':')[3] : undefined;
  const secrets = new SecretsProvider({ clientConfig: clientOptions(region ? { region } : {}) });
  return () => secrets.get(secret, SECRET_CACHE);
}

/** The code lets `karpwatch doctor` name the fix. */
const setupError = (code: string, message: string, cause?: unknown): Error =>
  Object.assign(new Error(message, { cause }), { code });

/** A missing or wrong secret parks nothing, so delivery resumes by itself once the secret is fixed. */
export async function connectToSlack(
  target: SlackTarget & { apiUrl?: string },
  readSecret: () => Promise<unknown>,
): Promise<Slack> {
  const place = target.parameter ? `the parameter ${target.parameter}` : `the secret ${target.secret}`;
  const stored = await readSecret().catch((cause) => {
    throw setupError('secret_unreadable', `cannot read ${place}: ${messageOf(cause)}`, cause);
  });
  const secret = typeof stored === 'string' ? stored.trim() : '';
  if (isWebhookUrl(secret)) return webhook(secret);
  if (!/^xox[\w.-]+$/.test(secret))
    throw setupError('secret_malformed', `${place} contains neither an https webhook URL nor a bot token`);
  if (!target.channel) throw setupError('channel_unset', 'a bot token needs slack.channel in karpwatch.yml');
  return bot(secret, target.channel, target.apiUrl);
}

function bot(token: string, channel: string, slackApiUrl: string | undefined): Slack {
  // The outbox does the retrying. The client's own would go on for half an hour.
  const { chat, auth } = new WebClient(token, {
    slackApiUrl,
    timeout: TIMEOUT,
    retryConfig: { retries: 0 },
    rejectRateLimitedCalls: true,
    logLevel: LogLevel.ERROR,
  });

  function fail(error: unknown): never {
    const text = failureText(messageOf(error), token);
    if (error instanceof WebAPIRateLimitedError) throw new RateLimited(text, pauseFor(error.retryAfter));
    if (!(error instanceof WebAPIPlatformError) || TRANSIENT.includes(error.data.error)) throw new Error(text);
    if (THROTTLING.includes(error.data.error))
      throw new RateLimited(text, pauseFor(error.data.response_metadata?.retryAfter));
    throw new Refused(text);
  }

  return {
    async post(message) {
      const posted = await chat.postMessage({ channel, ...message }).catch(fail);
      return posted.channel && posted.ts ? { channel: posted.channel, ts: posted.ts } : undefined;
    },
    check: () => auth.test().then(() => undefined, fail),
    threads: {
      edit: (root, { text, blocks }) =>
        chat.update({ ...root, text, blocks }).then(
          () => true,
          (error) =>
            error instanceof WebAPIPlatformError && UNEDITABLE.includes(error.data.error) ? false : fail(error),
        ),
      async reply(root, message, alsoToChannel) {
        const reply = { channel: root.channel, thread_ts: root.ts, ...message };
        await chat.postMessage(alsoToChannel ? { ...reply, reply_broadcast: true } : reply).catch(fail);
      },
    },
  };
}

const webhook = (url: string): Slack => ({
  post: (message) => postToWebhook(url, message),
  // A live webhook answers an empty message with 400, and a dead one with 403, 404 or 410.
  check: () => postToWebhook(url, {}, 400),
});

async function postToWebhook(url: string, message: Partial<SlackMessage>, alsoFine?: number): Promise<undefined> {
  // The library's error leaves out the headers.
  let retryAfter: string | null = null;
  const client = new IncomingWebhook(url, {
    timeout: TIMEOUT,
    async fetch(...request) {
      const response = await fetch(...request);
      retryAfter = response.headers.get('retry-after');
      return response;
    },
  });
  try {
    await client.send(message);
  } catch (error) {
    if (!(error instanceof IncomingWebhookHTTPError)) throw new Error(failureText(messageOf(error), url));
    if (error.statusCode === alsoFine) return;
    // The reason, such as `channel_is_archived`, is only in the body.
    const text = failureText(`HTTP ${error.statusCode}, ${error.body}`, url);
    if (error.statusCode === 429) throw new RateLimited(text, pauseFor(retryAfter));
    throw error.statusCode >= 500 || error.statusCode === 408 ? new Error(text) : new Refused(text);
  }
}

const pauseFor = (retryAfter: unknown): number => (Number(retryAfter) > 0 ? seconds(Number(retryAfter)) : minutes(1));

function isWebhookUrl(text: string): boolean {
  if (!URL.canParse(text)) return false;
  const { protocol, hostname } = new URL(text);
  return protocol === 'https:' || (protocol === 'http:' && hostname === '127.0.0.1');
}

/** The libraries' errors carry the request, and with it the secret, so none is kept as a `cause`. */
const failureText = (reason: string, secret: string): string =>
  `posting to Slack failed: ${[secret, ...secret.split('/').slice(4)]
    .filter((part) => part.length >= 8)
    .reduce((clean, part) => clean.replaceAll(part, '[secret]'), reason)
    .slice(0, 300)}`;
