import http from 'node:http';
import { delimiter } from 'node:path';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { openContext } from '../../../shared/io/kubernetes/kubeconfig.ts';
import { openTransport } from '../../../shared/io/kubernetes/transport.ts';
import { fileWith, kubeconfig } from '../../support/command-line.ts';
import { listen } from '../../support/servers/processes.ts';

afterEach(() => vi.unstubAllEnvs());

const open = (cluster) => openContext(undefined, fileWith(kubeconfig('prod', cluster))).kubeConfig;

function proxied(proxy, exempt = '') {
  vi.stubEnv('HTTPS_PROXY', proxy);
  vi.stubEnv('NO_PROXY', exempt);
  vi.stubEnv('no_proxy', '');
}

test('broken entries and empty files matter only where they are used', () => {
  const config = JSON.parse(kubeconfig('prod', { server: 'https://prod.test' }));
  config.contexts.push({ name: 'blank', context: { cluster: '' } }, { name: 'old', context: { cluster: 'old' } });
  config.clusters.push({ name: 'old', cluster: { server: '' } });
  const files = ['', '# nothing yet\n', JSON.stringify(config)].map((content) => fileWith(content));
  vi.stubEnv('KUBECONFIG', files.join(delimiter));

  expect(openContext().kubeConfig.getCurrentCluster().server).toBe('https://prod.test');
  expect(() => openContext('old')).toThrow('context old refers to cluster old, for which the kubeconfig has no server');
});

test.for([
  ['https://a.eks.test', '', true],
  ['https://a.eks.test', 'other.test, eks.test', false],
  ['https://a.eks.test', '.EKS.test', false],
  ['https://a.eks.test', '*', false],
  ['https://a.eks.test', 'eks.test:443', false],
  ['https://a.eks.test', 'eks.test:8443,ks.test,10.0.0.0/8', true],
  ['https://10.1.2.3:6443', '10.0.0.0/8', false],
  ['https://10.1.2.3:6443', '10.1.2.4,10.0.0.0/99,fd00::/8', true],
  ['https://[fd00::1]', 'fd00::/8', false],
  ['https://127.0.0.1:6443', '', false],
  ['https://localhost:6443', '', false],
])('%s with NO_PROXY=%s goes through HTTPS_PROXY: %s', ([server, exempt, expected]) => {
  proxied('proxy.test:3128', exempt);
  expect(open({ server }).getCurrentCluster().proxyUrl).toBe(expected ? 'http://proxy.test:3128' : undefined);
});

test("the kubeconfig's own proxy comes first", () => {
  proxied('proxy.test:3128');
  const cluster = { server: 'https://a.eks.test', 'proxy-url': 'socks5://own.test' };
  expect(open(cluster).getCurrentCluster().proxyUrl).toBe('socks5://own.test');
});

test('the proxy is asked for a tunnel, and one that never answers runs into the deadline', async () => {
  const [asked, sockets] = [[], []];
  const proxy = http.createServer().on('connect', ({ url }, socket) => {
    asked.push(url);
    sockets.push(socket);
  });
  const { port, stop } = await listen(proxy);
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    return stop();
  });
  proxied(`http://127.0.0.1:${port}`);

  const { value: transport } = await openTransport(open({ server: 'https://a.eks.test' }), {
    request: 1500,
    total: 20_000,
  });
  expect(await transport.get('/version')).toMatchObject({
    detail: expect.stringContaining('through a proxy did not answer'),
  });
  await vi.waitFor(() => expect(asked).toEqual(['a.eks.test:443']));
});
