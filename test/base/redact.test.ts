import { expect, test } from 'vitest';
import { redact } from '../../shared/base/redact.ts';

const LABELS = [
  'token',
  'password',
  'secret',
  'DB_PASSWORD',
  'aws_secret_access_key',
  'SessionToken',
  'x-amz-security-token',
  'X-Amz-Signature',
  'client_secret',
  'apiKey',
];

test.for([
  ['LABEL=hunter2', 'LABEL=[redacted]'],
  ['LABEL:hunter2', 'LABEL:[redacted]'],
  ['LABEL: hunter2, retrying', 'LABEL: [redacted], retrying'],
  ['LABEL: swordfish was refused', 'LABEL: [redacted] was refused'],
  ['LABEL = hun&ter,2', 'LABEL = [redacted]'],
  ['LABEL = "hunter 2" was refused', 'LABEL = "[redacted]" was refused'],
  ["LABEL='hunter 2'", "LABEL='[redacted]'"],
  ['LABEL="cut off in the mi', 'LABEL="[redacted]'],
  ['{"LABEL":"hun\\"ter 2","zone":"a"}', '{"LABEL":"[redacted]","zone":"a"}'],
  ['{"LABEL":["hunter2"]}', '{"LABEL":["[redacted]"]}'],
  ['{\\"LABEL\\": \\"hunter 2\\"}', '{\\"LABEL\\": \\"[redacted]\\"}'],
  ['<LABEL>hunter2</Key>', '<LABEL>[redacted]</Key>'],
  ['/?LABEL=hunter2&Action=Get', '/?LABEL=[redacted]&Action=Get'],
  ['/?LABEL%3Dhunter2', '/?LABEL%3D[redacted]'],
])('%s loses its value and nothing else, whatever the label', ([text, clean]) => {
  const labelled = (form) => LABELS.map((label) => form.replace('LABEL', label));
  expect(labelled(text).map(redact)).toEqual(labelled(clean));
  expect(labelled(clean).map(redact)).toEqual(labelled(clean));
});

test.for([
  'Encoded authorization failure message: hunter2-_x',
  'Authorization: Bearer hunter2',
  'authorization: basic hunter2',
  'Authorization:[Bearer hunter2]',
  'sent bearer hunter2',
  'kubectl --token hunter2 get pods',
  "login --registry-password 'my hunter2'",
  'proxyconnect https://user:hun@hunter2@proxy.example',
  'cloning https://hunter2@git.example/repo',
  `${'github'}_pat_hunter2`,
  'k8s-aws-v1.hunter2',
  'eyJhunter2hunter2.hunter2.hunter2',
  '-----BEGIN EC PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\nhunter2\n-----END EC PRIVATE KEY-----',
  `key ${'AKIA'}HUNTER2000000000`,
])('%j loses its secret', (text) => {
  expect(redact(text)).toContain('[redacted]');
  expect(redact(text)).not.toMatch(/hunter2/i);
});

test.for([
  'secret "karpenter-cert" is missing "ca-cert.pem" key',
  'getting secret: secrets "karpenter-cert" not found',
  'unsatisfiable topology constraint, key=topology.kubernetes.io/zone',
  'api error ExpiredToken: The security token included in the request is invalid',
  'api error InvalidIdentityToken: Incorrect token audience',
  'get identity: get credentials: failed to refresh cached credentials, no EC2 IMDS role found',
  'failed to retrieve credentials: WebIdentityErr: send request failed',
  'open /var/run/secrets/eks.amazonaws.com/serviceaccount/token: no such file or directory',
  'not authorized to perform: sts:GetSessionToken on resource: arn:aws:secretsmanager:eu-west-1:111122223333:secret:ci',
  'invalid bearer token, the token has expired',
  'pulling oci://registry.example/karpenter/controller@sha256:445baefaaa689029',
])('%j, which a diagnosis needs, is left whole', (text) => expect(redact(text)).toBe(text));
