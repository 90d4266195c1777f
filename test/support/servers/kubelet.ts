/** The one thing that the API server asks of a kubelet here: a container's log, with the options that it passes on. */
import https from 'node:https';
import { certificate } from '../certificates.ts';
import { listen } from './processes.ts';

/** The kubelet takes the tail first, then drops what is too old, and then cuts off the end. */
export function containerLog(lines, query) {
  const text = lines
    .slice(-Number(query.get('tailLines') ?? lines.length))
    .filter(({ time }) => time >= Date.parse(query.get('sinceTime') ?? '1970'))
    .map(({ time, text }) => {
      const stamp = `${new Date(time).toISOString().slice(0, -1)}000000Z `;
      return `${query.get('timestamps') === 'true' ? stamp : ''}${text}\n`;
    })
    .join('');
  return Buffer.from(text).subarray(0, Number(query.get('limitBytes') ?? Number.POSITIVE_INFINITY));
}

/** Registers a Node whose kubelet serves `current` and `previous` for any container. */
export async function startKubelet(kubernetes, name) {
  const { cert, key } = await certificate('127.0.0.1');
  const kubelet = { current: [], previous: [] };
  const { port, stop } = await listen(
    https.createServer({ cert, key }, (request, response) => {
      const { searchParams: query } = new URL(request.url, 'https://kubelet');
      response.end(containerLog(query.get('previous') === 'true' ? kubelet.previous : kubelet.current, query));
    }),
  );
  await kubernetes.apply({
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name },
    status: {
      addresses: [{ type: 'InternalIP', address: '127.0.0.1' }],
      daemonEndpoints: { kubeletEndpoint: { Port: port } },
    },
  });
  return Object.assign(kubelet, { stop });
}
