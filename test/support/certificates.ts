import { generate } from 'selfsigned';
import { days } from '../../shared/base/time.ts';

/** A self-signed certificate that is its own CA. Karpenter's last seven days. */
export async function certificate(hostOrHosts, from = Date.now() - days(1)) {
  const hosts = [hostOrHosts].flat();
  const altNames = hosts.map((host) => (/^[\d.]+$/.test(host) ? { type: 7, ip: host } : { type: 2, value: host }));
  const { cert, private: key } = await generate([{ name: 'commonName', value: hosts[0] }], {
    keyType: 'ec',
    algorithm: 'sha256',
    notBeforeDate: new Date(from),
    notAfterDate: new Date(from + days(7)),
    extensions: [
      { name: 'basicConstraints', cA: true },
      { name: 'subjectAltName', altNames },
    ],
  });
  return { cert, key, caBundle: Buffer.from(cert).toString('base64') };
}
