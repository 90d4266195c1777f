import { generate } from 'selfsigned';
import { days } from '../../shared/time.ts';

/** A self-signed certificate that is its own CA. Karpenter's last seven days. */
export async function certificate(host, from = Date.now() - days(1)) {
  const { cert, private: key } = await generate([{ name: 'commonName', value: host }], {
    keyType: 'ec',
    algorithm: 'sha256',
    notBeforeDate: new Date(from),
    notAfterDate: new Date(from + days(7)),
    extensions: [
      { name: 'basicConstraints', cA: true },
      { name: 'subjectAltName', altNames: [/^[\d.]+$/.test(host) ? { type: 7, ip: host } : { type: 2, value: host }] },
    ],
  });
  return { cert, key, caBundle: Buffer.from(cert).toString('base64') };
}
