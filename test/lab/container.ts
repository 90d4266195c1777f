/** One run of the controller's binary, with what a kubelet and EKS would give its container. */
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { versionIn } from '../../shared/core/karpenter/releases.ts';
import { parseQuantity } from '../../shared/core/model/quantity.ts';
import { REGION } from '../support/servers/aws.ts';
import { CONTROLLER_ROLE } from './aws/catalog.ts';
import { SERVICE_ACCOUNT_FOLDER } from './isolation.ts';
import { controllerOf } from './releases.ts';

/** Without a limit, the downward API gives what the node can allocate. */
const OF_THE_NODE = { cpu: '2', memory: '7Gi' };

function resolveVariable({ value = '', valueFrom }, pod) {
  if (!valueFrom) return value;
  if (valueFrom.fieldRef) return valueFrom.fieldRef.fieldPath.split('.').reduce((inner, key) => inner[key], pod);
  const { resource, divisor } = valueFrom.resourceFieldRef;
  const [bound, name] = resource.split('.');
  const quantity = pod.spec.containers[0].resources[bound]?.[name] ?? (bound === 'limits' ? OF_THE_NODE[name] : '0');
  return String(Math.ceil(parseQuantity(quantity) / (parseQuantity(divisor) || 1)));
}

/** The token is a real one, so the chart's RBAC is in force. */
async function mountServiceAccount(kubernetes, { metadata: { namespace }, spec }, awsCertificate) {
  const { status } = await kubernetes.request(
    'POST',
    `/api/v1/namespaces/${namespace}/serviceaccounts/${spec.serviceAccountName}/token`,
    { spec: { expirationSeconds: 86_400 } },
  );
  const files = {
    namespace,
    token: status.token,
    'ca.crt': Buffer.from(kubernetes.caBundle, 'base64'),
    'aws.crt': awsCertificate,
  };
  for (const [name, content] of Object.entries(files)) writeFileSync(join(SERVICE_ACCOUNT_FOLDER, name), content);
}

export async function startContainer(kubernetes, pod, awsCertificate) {
  const [{ image, env }] = pod.spec.containers;
  const release = versionIn(image.split(':')[1]);
  await mountServiceAccount(kubernetes, pod, awsCertificate);
  const { hostname, port } = new URL(kubernetes.server);
  const child = spawn(controllerOf(release), [], {
    stdio: ['ignore', 'pipe', 'pipe'],
    env: {
      KUBERNETES_SERVICE_HOST: hostname,
      KUBERNETES_SERVICE_PORT: port,
      AWS_REGION: REGION,
      AWS_ROLE_ARN: CONTROLLER_ROLE,
      AWS_WEB_IDENTITY_TOKEN_FILE: join(SERVICE_ACCOUNT_FOLDER, 'token'),
      AWS_STS_REGIONAL_ENDPOINTS: 'regional',
      AWS_EC2_METADATA_DISABLED: 'true',
      SSL_CERT_FILE: join(SERVICE_ACCOUNT_FOLDER, 'aws.crt'),
      ...Object.fromEntries(env.map((variable) => [variable.name, resolveVariable(variable, pod)])),
    },
  });

  const lines = [];
  for (const stream of ['stdout', 'stderr'])
    createInterface(child[stream]).on('line', (text) => lines.push({ time: Date.now(), stream, text }));
  return {
    id: randomBytes(32).toString('hex'),
    pod: pod.metadata.name,
    namespace: pod.metadata.namespace,
    release,
    startedAt: Date.now(),
    lines,
    kill: (signal) => child.kill(signal),
    /** Its exit code, where 137 stands for a kill. */
    ended: once(child, 'close').then(([code]) => code ?? 137),
  };
}
