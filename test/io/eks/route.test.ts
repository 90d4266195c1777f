import { expect, test } from 'vitest';
import { eksSource } from '../../../shared/app/audit/eks-source.ts';
import { read } from '../../../shared/core/model/read.ts';
import { accessError } from '../../../shared/core/model/state.ts';
import { readEksCluster } from '../../../shared/io/eks/route.ts';
import { networkOf } from '../../../shared/io/eks/sign-in.ts';
import { kubeConfigFor } from '../../../shared/io/kubernetes/endpoint.ts';
import { PROD } from '../../support/audits.ts';
import { cannedCluster, cannedLambda, invokeRelay, lambdaError } from '../../support/canned-servers.ts';
import { controller, NOW } from '../../support/objects.ts';
import { freePort } from '../../support/servers/processes.ts';

const credentials = async () => ({ accessKeyId: 'READER', secretAccessKey: 'secret' });
const NO_RELAY = lambdaError(404, 'ResourceNotFoundException', 'Function not found');

/** Unless it is `reachable`, the cluster answers only the relay. `relay` is a reply to give in the relay's place. */
async function clusterThatIs(exposure, { reachable = false, relay, token } = {}) {
  const { endpoint, requests } = await cannedCluster(controller('1.14.1'));
  const calls = await cannedLambda(async (event) => {
    if (relay) return relay === 'hang' ? undefined : relay;
    if (!event.endpoint) return { status: 400, body: { __type: 'ResourceNotFoundException' } };
    return { body: await invokeRelay({ ...event, endpoint: { ...event.endpoint, server: endpoint.server } }) };
  });
  const server = reachable ? endpoint.server : `https://127.0.0.1:${await freePort()}`;
  const kubeConfig = read(kubeConfigFor({ ...endpoint, server, token: token ?? endpoint.token }));
  const session = { phase: 'present', kubeConfig, network: { exposure, vpcId: 'vpc-0a1' } };
  return { approach: { cluster: PROD, session, credentials, viaVpc: false }, calls, requests };
}

test.for([
  [{}, 'open'],
  [{ endpointPublicAccess: true, publicAccessCidrs: ['0.0.0.0/0', '::/0'] }, 'open'],
  [{ endpointPublicAccess: true, publicAccessCidrs: ['203.0.113.0/24'] }, 'limited'],
  [{ endpointPublicAccess: false, publicAccessCidrs: ['0.0.0.0/0'] }, 'private'],
])('an endpoint with %j is %s', ([resourcesVpcConfig, exposure]) => {
  expect(networkOf({ resourcesVpcConfig }).exposure).toBe(exposure);
});

test.for([
  ['open', { reachable: true }, {}, ['direct']],
  ['open', {}, { viaVpc: true }, ['direct', 'relay']],
  ['private', {}, {}, ['relay']],
  ['private', {}, { lastRoute: 'direct' }, ['relay']],
  ['private', { reachable: true }, { viaVpc: true }, ['direct']],
  ['private', {}, { viaVpc: true }, ['direct', 'relay']],
  ['private', {}, { viaVpc: true, lastRoute: 'relay' }, ['relay']],
  ['private', { reachable: true, relay: NO_RELAY }, { viaVpc: true, lastRoute: 'relay' }, ['relay', 'direct']],
  ['limited', {}, {}, ['relay']],
  ['limited', { reachable: true, relay: NO_RELAY }, {}, ['relay', 'direct']],
  ['limited', { reachable: true }, { lastRoute: 'direct' }, ['direct']],
])('an endpoint that is %s, with %j and %j, is tried by %j', async ([exposure, world, hints, tried]) => {
  const { approach, calls } = await clusterThatIs(exposure, world);
  const { state, route, attempts } = await readEksCluster({ ...approach, ...hints });
  expect(state).toMatchObject({ deployments: { value: { length: 1 } }, takenAt: expect.any(Number) });
  expect([attempts.map((attempt) => attempt.route), route]).toEqual([tried, tried.at(-1)]);
  expect(calls).toEqual(
    tried.includes('relay') ? [{ name: 'karpwatch-relay-vpc-0a1', keyId: 'READER', region: PROD.region }] : [],
  );
});

test('a cluster that refuses the token has answered, so no other route is tried', async () => {
  const { approach } = await clusterThatIs('limited', { token: 'unknown' });
  expect(await readEksCluster(approach)).toMatchObject({
    route: 'relay',
    attempts: [{ route: 'relay', failure: { reason: 'unauthorized' } }],
  });
});

test.for([
  [NO_RELAY, 'the endpoint is private; there is no relay karpwatch-relay-vpc-0a1'],
  [lambdaError(403, 'AccessDeniedException', 'may not lambda:InvokeFunction'), 'may not lambda:InvokeFunction'],
  [{ headers: { 'x-amz-function-error': 'Unhandled' }, body: { errorMessage: 'Task timed out' } }, 'Task timed out'],
  ['hang', 'did not answer within'],
])('a relay that gives %j is called once, and leaves the cluster unreachable', async ([relay, words]) => {
  const { approach, calls } = await clusterThatIs('private', { relay });
  const { state, route } = await readEksCluster({ ...approach, deadline: Date.now() + 2000 });
  expect(accessError(state)).toMatchObject({ reason: 'unreachable', detail: expect.stringContaining(words) });
  expect([route, calls.length]).toEqual([undefined, 1]);
});

test("a relayed cluster's pods are not asked for their logs, and the audit says why", async () => {
  const { approach, requests } = await clusterThatIs('private', { reachable: true });
  const logSettings = { group: 'absent', maxPages: 1, shared: false };
  const source = eksSource({ ...approach, principal: null, logSettings, at: NOW });
  expect(await source.read(undefined, { add: () => false, phrases: ['ERROR'], routinePhrases: [] })).toMatchObject({
    route: 'relay',
    logs: { reason: 'missing', detail: expect.stringContaining("The pods' logs cannot be read through a relay.") },
  });
  expect(requests.filter((request) => /\/log\b|configmaps/.test(request))).toEqual([]);
});
