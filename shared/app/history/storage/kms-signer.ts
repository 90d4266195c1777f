import { createPublicKey } from 'node:crypto';
import { GetPublicKeyCommand, KMSClient, SignCommand } from '@aws-sdk/client-kms';
import { clientOptions } from '../../../io/aws/clients.ts';
import type { Signer } from './signer.ts';

/** As infra/stack/history.yml names it. */
export const SIGNING_KEY_ALIAS = 'alias/karpwatch-history';

export async function kmsSigner(client = new KMSClient(clientOptions({}))): Promise<Signer> {
  const { KeyId, PublicKey = [] } = await client.send(new GetPublicKeyCommand({ KeyId: SIGNING_KEY_ALIAS }));
  return {
    publicKey: createPublicKey({ key: Buffer.from(PublicKey), format: 'der', type: 'spki' }),
    async sign(Message) {
      const { Signature = [] } = await client.send(
        new SignCommand({ KeyId, Message, MessageType: 'RAW', SigningAlgorithm: 'ECDSA_SHA_256' }),
      );
      return Buffer.from(Signature);
    },
  };
}
