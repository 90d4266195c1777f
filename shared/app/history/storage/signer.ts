/** ECDSA on P-256 with SHA-256, which KMS, Node and openssl all speak. */
import { createPublicKey, type KeyObject } from 'node:crypto';
import * as z from 'zod';
import { InputError } from '../../../base/errors.ts';
import { sha256 } from '../../../base/hash.ts';

export interface Signer {
  publicKey: KeyObject;
  /** Gives a signature in DER. */
  sign(message: Buffer): Promise<Buffer>;
}

export const fingerprintOf = (publicKey: KeyObject): string =>
  sha256(publicKey.export({ type: 'spki', format: 'der' }));

export const pemOf = (publicKey: KeyObject): string => publicKey.export({ type: 'spki', format: 'pem' }).toString();

/** Takes PEM, or the bare base64 that `aws kms get-public-key` prints, however it was wrapped or indented. */
export function parsePublicKey(text: string, path: string): KeyObject {
  const base64 = /-----BEGIN PUBLIC KEY-----([^-]*)-----END/.exec(text)?.[1] ?? text;
  try {
    const key = createPublicKey({ key: Buffer.from(base64, 'base64'), format: 'der', type: 'spki' });
    if (key.asymmetricKeyType !== 'ec') throw new Error(`it is of type ${key.asymmetricKeyType}`);
    return key;
  } catch (cause) {
    throw new InputError(`${path} is not the public key of a history; karpwatch history key prints that`, { cause });
  }
}

export const publicKeySchema = z.object({
  schemaVersion: z.literal(1),
  keyFingerprint: z.string().describe('The SHA-256 of the key, in DER'),
  publicKey: z.string().describe('In PEM'),
});
