/** Deployed from infra/relay.yml, apart from the stack. It logs nothing, since its request contains a token. */
import type { Context } from 'aws-lambda';
import { seconds } from '../shared/base/time.ts';
import type { RelayReply } from '../shared/io/eks/relay-protocol.ts';
import { relay } from '../shared/io/eks/relay-server.ts';

const FOR_PACKING = seconds(3);

export const handler = (event: unknown, context: Context): Promise<RelayReply> =>
  relay(event, context.getRemainingTimeInMillis() - FOR_PACKING);
