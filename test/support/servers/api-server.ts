/** A real kube-apiserver and etcd. Nothing else of a cluster runs: tests write the statuses that a kubelet would. */
import { randomInt } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import https from 'node:https';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseJson } from '../../../shared/base/json.ts';
import { certificate } from '../certificates.ts';
import { kubeconfig } from '../command-line.ts';
import { freePort, LESS_GO_GC, serve, startServer, succeed } from './processes.ts';

/** `reader` is in the group that infra/rbac.yaml binds, and `stranger` in none. */
const TOKENS = 'admin,admin,1,system:masters\nreader,reader,2,karpwatch\nstranger,stranger,3\n';

function pathOf({ apiVersion, kind, metadata: { name, namespace } }) {
  const plural = `${kind.toLowerCase()}${kind.endsWith('s') ? 'es' : 's'}`;
  return `${apiVersion === 'v1' ? '/api' : '/apis'}/${apiVersion}${namespace ? `/namespaces/${namespace}` : ''}/${plural}/${name}`;
}

/** `authenticate` judges the tokens that are not in the list above, as EKS's authenticator does. */
export async function startApiServer(programs, version, options = {}) {
  const { context = 'test', authenticate = () => undefined } = options;
  const folder = mkdtempSync(join(tmpdir(), 'karpwatch-kubernetes-'));
  const write = (name, content) => {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  };
  const [port, etcdPort, peerPort] = [await freePort(), await freePort(), await freePort()];
  const { cert, key, caBundle } = await certificate('127.0.0.1');
  const server = `https://127.0.0.1:${port}`;
  const cluster = { server, 'certificate-authority-data': caBundle };

  const agent = new https.Agent({ ca: cert, keepAlive: true });

  async function request(method, path, body, type = 'application/json') {
    const headers = { authorization: 'Bearer admin', 'content-type': type };
    const response = await new Promise((resolve, reject) => {
      https
        .request(server + path, { method, headers, agent }, resolve)
        .on('error', reject)
        .end(body && JSON.stringify(body));
    });
    const reply = parseJson(await text(response));
    const status = response.statusCode;
    if (status >= 300) throw Object.assign(new Error(reply?.message ?? `HTTP ${status}`), { status });
    return reply;
  }

  const authenticator = await serve((_, body) => {
    const review = JSON.parse(body);
    const user = authenticate(review.spec.token);
    return {
      headers: { 'content-type': 'application/json' },
      body: { ...review, status: { authenticated: Boolean(user), user } },
    };
  });
  const [etcdUrl, peerUrl] = [etcdPort, peerPort].map((number) => `http://127.0.0.1:${number}`);
  const etcd = await startServer(
    join(programs.tools, 'etcd'),
    [
      `--listen-client-urls=${etcdUrl}`,
      `--advertise-client-urls=${etcdUrl}`,
      `--listen-peer-urls=${peerUrl}`,
      `--initial-advertise-peer-urls=${peerUrl}`,
      `--initial-cluster=default=${peerUrl}`,
    ],
    { cwd: folder, ready: () => fetch(`${etcdUrl}/health`) },
  );
  const [certFile, keyFile] = [write('tls.crt', cert), write('tls.key', key)];
  const flags = {
    'etcd-servers': etcdUrl,
    'bind-address': '127.0.0.1',
    'advertise-address': '127.0.0.1',
    'secure-port': port,
    'tls-cert-file': certFile,
    'tls-private-key-file': keyFile,
    'service-account-key-file': certFile,
    'service-account-signing-key-file': keyFile,
    'service-account-issuer': server,
    'token-auth-file': write('tokens.csv', TOKENS),
    'authentication-token-webhook-config-file': write(
      'authenticator',
      kubeconfig('webhook', { server: authenticator.url }),
    ),
    'authentication-token-webhook-cache-ttl': '0s',
    'authorization-mode': 'RBAC',
    'disable-admission-plugins': 'ServiceAccount',
    // Service addresses on loopback let a test server take the webhook calls.
    'service-cluster-ip-range': `127.${randomInt(1, 255)}.${randomInt(255)}.0/24`,
    'endpoint-reconciler-type': 'none',
    ...options.flags,
  };
  const apiServer = await startServer(
    join(programs[version], 'kube-apiserver'),
    Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`),
    { cwd: folder, env: LESS_GO_GC, ready: () => request('GET', '/readyz') },
  );

  const kubeconfigFor = (token) => write(`${token}.kubeconfig`, kubeconfig(context, cluster, token));
  const env = {
    ...LESS_GO_GC,
    KUBECONFIG: kubeconfigFor('admin'),
    KUBECACHEDIR: join(folder, 'cache'),
    PATH: [programs[version], programs.tools, process.env.PATH].join(delimiter),
  };
  const patch = (object, body) => request('PATCH', pathOf(object), body, 'application/merge-patch+json');
  const patchStatus = (object, status) =>
    request('PATCH', `${pathOf(object)}/status`, { status }, 'application/merge-patch+json');

  async function untilEstablished(crd) {
    for (let tries = 0; tries < 600; tries++) {
      const { conditions } = (await request('GET', pathOf(crd))).status;
      if (conditions?.some(({ type, status }) => type === 'Established' && status === 'True')) return;
      await sleep(50);
    }
    throw new Error(`${crd.metadata.name} was never established`);
  }

  async function apply({ status, ...object }, manager = 'helm') {
    const applied = await request(
      'PATCH',
      `${pathOf(object)}?fieldManager=${manager}&force=true`,
      object,
      'application/apply-patch+yaml',
    );
    if (status) await patchStatus(object, status);
    if (object.kind === 'CustomResourceDefinition') await untilEstablished(object);
    return applied;
  }

  return {
    version,
    server,
    caBundle,
    kubeconfigFor,
    env,
    request,
    apply,
    patch,
    patchStatus,
    get: (object) => request('GET', pathOf(object)),
    remove: (object) => request('DELETE', pathOf(object)),
    async applyAll(objects) {
      for (const object of objects) await apply(object);
    },
    /** Runs a command as a cluster admin would paste it, and fails if any part of it does. */
    shell: (command, cwd = folder) => succeed('bash', ['-o', 'pipefail', '-c', command], { cwd, env }),
    async stop() {
      agent.destroy();
      await Promise.all([apiServer.stop(), etcd.stop(), authenticator.stop()]);
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
