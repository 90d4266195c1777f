/** Stands in for Karpenter in a real API server: its objects, and a webhook server that answers as 1.0.1's does. */
import https from 'node:https';
import { json } from 'node:stream/consumers';
import { hours, iso } from '../../../shared/base/time.ts';
import { certificate } from '../certificates.ts';
import { ERRORS } from '../log-lines.ts';
import { controller, foreignWebhooks } from '../objects.ts';
import { listen } from './processes.ts';

function convert(object, apiVersion) {
  const converted = structuredClone({ ...object, apiVersion });
  if (object.kind === 'EC2NodeClass') return converted;
  // Like the real converter, this fails on the partial object that a server-side apply sends.
  const spec = object.kind === 'NodePool' ? converted.spec.template.spec : converted.spec;
  spec.nodeClassRef.group = apiVersion.endsWith('/v1') ? 'karpenter.k8s.aws' : undefined;
  // These differ between the versions, and their defaults will do. A NodeClaim's spec is immutable, so it needs its own.
  spec.expireAfter = object.kind === 'NodeClaim' && apiVersion.endsWith('/v1') ? '720h' : undefined;
  converted.spec.disruption = undefined;
  return converted;
}

export async function startKarpenter(kubernetes, version) {
  const { cert, key, caBundle } = await certificate('karpenter.karpenter.svc');
  const karpenter = { version, caBundle, errors: [], run, stop: undefined };

  async function run(newVersion, options) {
    const [deployment, pod, service] = controller(newVersion, { startedAt: iso(Date.now() - hours(1)), ...options });
    await kubernetes.remove(pod).catch(() => {});
    await kubernetes.applyAll([deployment, pod]);
    karpenter.version = newVersion;
    return kubernetes.apply(service);
  }

  const server = https.createServer({ cert, key }, async (request, response) => {
    const { request: review, ...envelope } = await json(request);
    if (!request.url.startsWith('/conversion')) return response.writeHead(400).end();
    try {
      const convertedObjects = review.objects.map((object) => convert(object, review.desiredAPIVersion));
      response.writeHead(200, { 'content-type': 'application/json' });
      response.end(
        JSON.stringify({ ...envelope, response: { uid: review.uid, convertedObjects, result: { status: 'Success' } } }),
      );
    } catch {
      karpenter.errors.push(ERRORS.panic());
      request.socket.destroy();
    }
  });

  await kubernetes.applyAll([
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'karpenter' } },
    ...foreignWebhooks(),
  ]);
  const service = await run(version);
  karpenter.stop = (await listen(server, service.spec.clusterIP, 8443)).stop;
  return karpenter;
}
