import { expect, test } from 'vitest';
import { parseClusterArn } from '../../../shared/core/model/cluster.ts';
import { eksToken } from '../../../shared/io/eks/token.ts';
import { signerOf } from '../../support/servers/eks-authenticator.ts';

const now = new Date('2026-12-01T00:00:00Z');
const credentials = { accessKeyId: 'AKIDEXAMPLE', secretAccessKey: 'example-secret', sessionToken: 'tok/en+=' };
const tokenFor = (arn) => eksToken(parseClusterArn(arn), credentials, now);
const urlIn = (token) => new URL(Buffer.from(token.replace('k8s-aws-v1.', ''), 'base64url').toString());

test('the token has the known signature, and opens only the cluster that it names', async () => {
  const token = await tokenFor('arn:aws:eks:us-west-2:111122223333:cluster/demo');
  expect(urlIn(token).searchParams.get('X-Amz-Signature')).toBe(
    '8943389a72ccb91a920d4d274219453f74466c26fc2ec624fdd6ef657bd78d6a',
  );
  const identities = new Map([['AKIDEXAMPLE', { secret: 'example-secret', sessionToken: 'tok/en+=' }]]);
  expect(['demo', 'other'].map((name) => Boolean(signerOf(token, name, identities, now)))).toEqual([true, false]);
});

test("it is signed for the STS of the cluster's own partition and region", async () => {
  expect(urlIn(await tokenFor('arn:aws-cn:eks:cn-north-1:111122223333:cluster/demo')).host).toBe(
    'sts.cn-north-1.amazonaws.com.cn',
  );
});
