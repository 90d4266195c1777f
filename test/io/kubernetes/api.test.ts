import { expect, onTestFinished, test } from 'vitest';
import * as z from 'zod';
import { connect } from '../../../shared/io/kubernetes/api.ts';
import { openContext } from '../../../shared/io/kubernetes/kubeconfig.ts';
import { fileWith, kubeconfig } from '../../support/command-line.ts';
import { serve } from '../../support/servers/processes.ts';

/** Lists from a server that gives these replies in turn, and then hangs. */
async function listFrom(...replies) {
  const server = await serve(() => replies.shift());
  onTestFinished(server.stop);
  const { kubeConfig } = openContext(undefined, fileWith(kubeconfig('test', { server: server.url })));
  const { value: api } = await connect(kubeConfig, { request: 1500, total: 20_000 });
  return api.list('/things', z.number());
}

const page = (items, token = '') => ({ body: { metadata: { continue: token }, items } });

test('a list goes on through an empty page, and ends on an empty token', async () => {
  expect(await listFrom(page([1], 'a'), page([], 'b'), page([2]))).toEqual({ ok: true, value: [1, 2] });
});

test('an expired token starts the list again, and counts nothing twice', async () => {
  expect(await listFrom(page([1], 'a'), { status: 410 }, page([1, 2]))).toEqual({ ok: true, value: [1, 2] });
});

test('throttling is waited out', async () => {
  expect(await listFrom({ status: 429, body: 'Too many requests' }, page([1]))).toEqual({ ok: true, value: [1] });
});

test.for([
  [
    'a failure on a later page',
    [page([1], 'a'), { status: 500, body: { message: 'etcd is down' } }],
    'failed',
    'HTTP 500: etcd is down',
  ],
  [
    'a 429 that is a broken webhook',
    [{ status: 429, body: { message: 'conversion webhook for x failed' } }],
    'failed',
    'conversion webhook',
  ],
  ['a plain-text 404', [{ status: 404, body: '404 page not found' }], 'failed', 'page not found'],
  ["a proxy's login page", [{ body: '<html>' }], 'failed', 'not what Kubernetes sends'],
  ['a server that never answers', [], 'unreachable', 'did not answer within 1.5 s'],
])('%s leaves the list unread, not short', async ([, replies, reason, detail]) => {
  expect(await listFrom(...replies)).toMatchObject({ ok: false, reason, detail: expect.stringContaining(detail) });
});
