// biome-ignore lint/correctness/noNodejsModules: parsing a certificate is computation, with no I/O
import { X509Certificate } from 'node:crypto';
import { latest } from '../../base/time.ts';

const PEM_BLOCK = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** When the last certificate of a base64 PEM bundle expires, or undefined if it contains none. */
export function bundleExpiry(caBundle: string): number | undefined {
  const blocks = Buffer.from(caBundle, 'base64').toString().match(PEM_BLOCK) ?? [];
  return latest(blocks.map(expiryOf));
}

function expiryOf(pem: string): number | undefined {
  try {
    return Date.parse(new X509Certificate(pem).validTo);
  } catch {
    return undefined;
  }
}
