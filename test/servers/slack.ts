/** Stands in for Slack's incoming webhooks and chat.postMessage, and enforces their documented limits. */
import { serve } from './processes.ts';

export const BOT_TOKEN = 'xoxb-not-a-real-token';
const HOOK = '/services/T000/B000/not-a-real-webhook-secret';

export function textsIn(value) {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, child]) =>
    key === 'text' && typeof child === 'string' ? [child] : textsIn(child),
  );
}

export const withinLimits = ({ text, blocks }) =>
  text.length > 0 &&
  text.length <= 4000 &&
  blocks.length <= 50 &&
  textsIn(blocks).every(({ length }) => length > 0 && length <= 3000) &&
  blocks.every((block) => block.type !== 'header' || block.text.text.length <= 150) &&
  blocks.every((block) => block.type !== 'context' || block.elements.length <= 10);

export async function startSlack() {
  const messages = [];

  function webhook(message) {
    if (!withinLimits(message)) return { status: 400, body: 'invalid_payload' };
    messages.push(message);
    return { body: 'ok' };
  }

  /** The Web API reports failure under HTTP 200. */
  function postMessage({ headers }, form) {
    const message = { channel: form.get('channel'), text: form.get('text'), blocks: JSON.parse(form.get('blocks')) };
    if (headers.authorization !== `Bearer ${BOT_TOKEN}`) return { body: { ok: false, error: 'invalid_auth' } };
    if (message.channel !== '#karpenter') return { body: { ok: false, error: 'channel_not_found' } };
    if (!withinLimits(message)) return { body: { ok: false, error: 'invalid_blocks' } };
    messages.push(message);
    return { body: { ok: true, channel: 'C000', ts: `${messages.length}.000100` } };
  }

  const { url, stop } = await serve((request, body) => {
    if (slack.failWith) return slack.failWith;
    if (request.url === '/api/chat.postMessage') return postMessage(request, new URLSearchParams(body));
    return request.url === HOOK ? webhook(JSON.parse(body)) : { status: 404, body: 'no_service' };
  });
  const slack = { webhookUrl: url + HOOK, apiUrl: `${url}/api/`, messages, failWith: undefined, stop };
  return slack;
}
