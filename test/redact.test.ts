import { expect, test } from 'vitest';
import { redact } from '../shared/redact.ts';

test.for([
  'Encoded authorization failure message: hunter2-_x',
  'Authorization: Bearer hunter2hunter2hunter2',
  'https://sts.amazonaws.com/?X-Amz-Security-Token=hunter2&X-Amz-Signature=hunter2',
  'AWS_SECRET_ACCESS_KEY=hunter2',
  '{"SessionToken": "hunter2", "password":"hunter2"}',
  'password: hunter2',
  'proxyconnect https://user:hunter2@proxy.example',
  'k8s-aws-v1.hunter2',
  'eyJhunter2hunter2.hunter2.hunter2',
  '-----BEGIN EC PRIVATE KEY-----\nhunter2\n-----END EC PRIVATE KEY-----',
  `key ${'AKIA'}HUNTER2000000000`,
])('%j loses its secret', (text) => {
  expect(redact(text)).toContain('[redacted]');
  expect(redact(text)).not.toMatch(/hunter2/i);
});

test.for([
  'secret "karpenter-cert" is missing "ca-cert.pem" key',
  'unsatisfiable topology constraint, key=topology.kubernetes.io/zone',
  'The security token included in the request is invalid',
])('%j, which a diagnosis needs, is left whole', (text) => expect(redact(text)).toBe(text));
