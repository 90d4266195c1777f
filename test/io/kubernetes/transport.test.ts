import http from 'node:http';
import { pipeline, Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { openContext } from '../../../shared/io/kubernetes/kubeconfig.ts';
import { openTransport } from '../../../shared/io/kubernetes/transport.ts';
import { fileWith, kubeconfig } from '../../support/command-line.ts';
import { listen } from '../../support/servers/processes.ts';

const MEGABYTE = Buffer.alloc(2 ** 20, ' ');

function* endlessly(chunk) {
  while (true) yield chunk;
}

test.for([
  ['plain reply that never ends', {}, () => endlessly(MEGABYTE)],
  ['small reply that unpacks to 300 MB', { 'content-encoding': 'gzip' }, () => Array(300).fill(gzipSync(MEGABYTE))],
])('a %s is given up at the limit', { timeout: 60_000 }, async ([, headers, chunks]) => {
  const { port, stop } = await listen(
    http.createServer((_, response) => pipeline(Readable.from(chunks()), response.writeHead(200, headers), () => {})),
  );
  onTestFinished(stop);
  const { kubeConfig } = openContext(undefined, fileWith(kubeconfig('test', { server: `http://127.0.0.1:${port}` })));
  const { value: transport } = await openTransport(kubeConfig, { request: 60_000, total: 60_000 });
  expect(await transport.get('/things')).toEqual({
    ok: false,
    reason: 'failed',
    detail: 'the reply is larger than 256 MB',
  });
});
