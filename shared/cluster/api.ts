/**
 * GET requests to a Kubernetes API server; there is no other verb here. The client library signs in, but its typed
 * calls cannot be given a deadline and its generic list stops at the first page of custom resources.
 */
import http from 'node:http';
import https from 'node:https';
import { text as readBody } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import * as z from 'zod';
import { describeIssues, messageOf } from '../errors.ts';
import { type Read, read, type Unread, unread } from '../snapshot/read.ts';
import { clip, oneLine, parseJson } from '../text.ts';
import { seconds } from '../time.ts';

const PAGE_SIZE = 500;
const MOST_TRIES = 3;

export interface Deadlines {
  request: number;
  total: number;
}

export interface Api {
  /** Null where the server has no such object. */
  get<T>(path: string, schema: z.ZodType<T>, deadline?: number): Promise<Read<T | null>>;
  /** Every page, cut down to `schema` and to the items that `keep` wants as each page arrives. */
  list<T>(
    path: string,
    schema: z.ZodType<T>,
    options?: { query?: Record<string, string>; keep?(item: T): boolean },
  ): Promise<Read<T[]>>;
  /** A reply that is not JSON, such as a container's log. The caller's query must bound its size. */
  text(path: string, query: Record<string, string>): Promise<Read<string>>;
  close(): void;
}

interface Reply {
  status: number;
  body: string;
  retryAfter?: string;
}

export async function connect(kubeConfig: KubeConfig, deadlines: Deadlines): Promise<Read<Api>> {
  const server = kubeConfig.getCurrentCluster()?.server.replace(/\/$/, '') ?? '';
  const options: https.RequestOptions = { headers: { accept: 'application/json', 'user-agent': 'karpwatch' } };
  try {
    await kubeConfig.applyToHTTPSOptions(options);
  } catch (error) {
    return unread('unauthorized', `the kubeconfig's credentials could not be loaded: ${oneLine(messageOf(error))}`);
  }
  const agent = options.agent instanceof http.Agent ? Object.assign(options.agent, { keepAlive: true }) : undefined;
  const overall = AbortSignal.timeout(deadlines.total);

  async function request(path: string, deadline: number): Promise<Read<Reply>> {
    const timeout = AbortSignal.timeout(deadline);
    try {
      const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
        const client = server.startsWith('http:') ? http : https;
        client
          .get(server + path, { ...options, signal: AbortSignal.any([overall, timeout]) }, resolve)
          .on('error', reject);
      });
      return read({
        status: response.statusCode ?? 0,
        body: await readBody(response),
        retryAfter: response.headers['retry-after'],
      });
    } catch (error) {
      const late = timeout.aborted || overall.aborted;
      const limit = (timeout.aborted ? deadline : deadlines.total) / 1000;
      return unread(
        'unreachable',
        late ? `${server} did not answer within ${limit} s` : `${server}: ${messageOf(error)}`,
      );
    }
  }

  async function patiently(path: string, deadline = deadlines.request, tries = 1): Promise<Read<Reply>> {
    const reply = await request(path, deadline);
    // A broken conversion webhook can show as 429 too, and waiting will not mend that.
    const throttled = reply.ok && reply.value.status === 429 && !reply.value.body.includes('conversion webhook');
    if (!throttled || tries === MOST_TRIES) return reply;
    await sleep(Math.min(seconds(Number(reply.value.retryAfter) || 1), deadline / 10));
    return patiently(path, deadline, tries + 1);
  }

  return read({
    async get(path, schema, deadline) {
      const reply = await patiently(path, deadline);
      if (!reply.ok) return reply;
      return reply.value.status === 404 ? read(null) : decode(reply.value, schema);
    },

    async list<T>(path: string, schema: z.ZodType<T>, { query = {}, keep = (_: T): boolean => true } = {}) {
      const page = z.object({
        metadata: z.object({ continue: z.string().optional() }),
        items: z.array(schema).nullable(),
      });
      let items: T[] = [];
      let token: string | undefined;
      let restarted = false;
      for (;;) {
        const search = new URLSearchParams({ ...query, limit: String(PAGE_SIZE), ...(token && { continue: token }) });
        const reply = await patiently(`${path}?${search}`);
        if (!reply.ok) return reply;
        if (reply.value.status === 410 && !restarted) {
          // The token expired: the pages so far belong to a snapshot that the server has dropped.
          [items, token, restarted] = [[], undefined, true];
          continue;
        }
        const decoded = decode(reply.value, page);
        if (!decoded.ok) return decoded;
        items.push(...(decoded.value.items ?? []).filter(keep));
        token = decoded.value.metadata.continue;
        if (!token) return read(items);
      }
    },

    async text(path, query) {
      const reply = await patiently(`${path}?${new URLSearchParams(query)}`);
      if (!reply.ok) return reply;
      return reply.value.status === 200 ? read(reply.value.body) : refusal(reply.value);
    },

    close: () => agent?.destroy(),
  });
}

/** Connects for the length of one job. */
export async function withApi<T>(
  kubeConfig: KubeConfig,
  deadlines: Deadlines,
  job: (api: Api) => Promise<Read<T>>,
): Promise<Read<T>> {
  const connection = await connect(kubeConfig, deadlines);
  return connection.ok ? job(connection.value).finally(connection.value.close) : connection;
}

function decode<T>(reply: Reply, schema: z.ZodType<T>): Read<T> {
  if (reply.status !== 200) return refusal(reply);
  const parsed = schema.safeParse(parseJson(reply.body));
  return parsed.success
    ? read(parsed.data)
    : unread('failed', `the answer is not what Kubernetes sends: ${describeIssues(parsed.error)}`);
}

/** Most errors are a Status object, but throttling and an unserved API group are plain text. */
function refusal({ status, body }: Reply): Unread {
  const message = z.object({ message: z.string() }).safeParse(parseJson(body)).data?.message ?? body;
  const reason = status === 401 ? 'unauthorized' : status === 403 ? 'denied' : 'failed';
  return unread(reason, `HTTP ${status}: ${clip(oneLine(message), 600)}`);
}
