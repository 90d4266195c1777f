/** Deployed from infra/relay.yml, apart from the stack. It logs nothing, since its request holds a token. */
import type { Context } from 'aws-lambda';
import type { RelayReply } from '../shared/cluster/relay-protocol.ts';
import { relay } from '../shared/cluster/relay-server.ts';
import { seconds } from '../shared/time.ts';

const FOR_PACKING = seconds(3);

export const handler = (event: unknown, context: Context): Promise<RelayReply> =>
  relay(event, context.getRemainingTimeInMillis() - FOR_PACKING);
