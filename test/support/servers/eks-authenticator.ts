/** Checks a bearer token as EKS's authenticator and STS do, with a signer written apart from the product's. */
import { createHash, createHmac } from 'node:crypto';

const KEYS = /^(?:Action|Version|X-Amz-(?:Algorithm|Credential|Date|Expires|Security-Token|Signature|SignedHeaders))$/;
const hash = (text) => createHash('sha256').update(text).digest('hex');
const hmac = (key, text) => createHmac('sha256', key).update(text).digest();

/** The identity that signed the token for this cluster, or undefined. `identities` are by access key id. */
export function signerOf(token, clusterName, identities, now) {
  const encoded = /^k8s-aws-v1\.([\w-]+)$/.exec(token)?.[1];
  if (!encoded || token.length > 4096) return undefined;
  const url = new URL(Buffer.from(encoded, 'base64url').toString());
  const { 'X-Amz-Signature': signature, ...query } = Object.fromEntries(url.searchParams);
  const [keyId, ...scope] = query['X-Amz-Credential'].split('/');
  const identity = identities.get(keyId);
  const signedAt = Date.parse(query['X-Amz-Date'].replace(/(....)(..)(..)T(..)(..)/, '$1-$2-$3T$4:$5:'));
  const wellFormed =
    `${url.origin}${url.pathname}` === `https://sts.${scope[1]}.amazonaws.com/` &&
    Object.keys(query).every((key) => KEYS.test(key)) &&
    query.Action === 'GetCallerIdentity' &&
    query['X-Amz-SignedHeaders'] === 'host;x-k8s-aws-id' &&
    Number(query['X-Amz-Expires']) <= 900 &&
    Math.abs(now - signedAt) < 15 * 60_000;
  if (!wellFormed || !identity || query['X-Amz-Security-Token'] !== identity.sessionToken) return undefined;

  const search = Object.keys(query)
    .sort()
    .map((key) => `${key}=${encodeURIComponent(query[key])}`);
  const canonical = [
    'GET',
    '/',
    search.join('&'),
    `host:${url.host}`,
    `x-k8s-aws-id:${clusterName}`,
    '',
    'host;x-k8s-aws-id',
    hash(''),
  ];
  const toSign = ['AWS4-HMAC-SHA256', query['X-Amz-Date'], scope.join('/'), hash(canonical.join('\n'))].join('\n');
  return hmac(scope.reduce(hmac, `AWS4${identity.secret}`), toSign).toString('hex') === signature
    ? identity
    : undefined;
}
