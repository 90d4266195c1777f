/**
 * AWS under its real host names, which every release's SDK can be sent to. The lab answers for EC2, pricing, public
 * parameters and the controller's sign-in. IAM, SQS and EKS go on to the test bed's moto.
 */
import https from 'node:https';
import { text } from 'node:stream/consumers';
import qs from 'qs';
import { iso, minutes } from '../../../shared/base/time.ts';
import { certificate } from '../../support/certificates.ts';
import { ACCOUNT, REGION } from '../../support/servers/aws.ts';
import { listen } from '../../support/servers/processes.ts';
import { imageAt, priceList } from './catalog.ts';
import { createEc2 } from './ec2.ts';
import { createPermissions } from './permissions.ts';
import { AwsError, errorReply, jsonReply, xmlReply } from './protocols.ts';

export const AWS_HOSTS = [
  ...['ec2', 'eks', 'sqs', 'ssm', 'sts'].map((service) => `${service}.${REGION}`),
  'iam',
  'sts',
  'api.pricing.us-east-1',
].map((name) => `${name}.amazonaws.com`);

/** Real credentials last an hour, which a story about the trust policy would have to wait out. */
const CREDENTIALS_LAST = minutes(2);

function credentials() {
  const Expiration = iso(Date.now() + CREDENTIALS_LAST);
  const Credentials = { AccessKeyId: 'karpenter', SecretAccessKey: 'test', SessionToken: 'test', Expiration };
  return xmlReply({ AssumeRoleWithWebIdentityResponse: { AssumeRoleWithWebIdentityResult: { Credentials } } });
}

function imageParameter({ Name }) {
  const image = imageAt(Name);
  if (!image) throw new AwsError('ParameterNotFound', '');
  return jsonReply({ Parameter: { Name, Type: 'String', Value: image.imageId } });
}

export async function startEndpoints(moto) {
  const permissions = createPermissions();
  const ec2 = createEc2(permissions);
  const inFlight = new Set();

  async function forward({ method, url, headers }, body) {
    const kept = ['authorization', 'content-type', 'x-amz-target'].filter((name) => headers[name]);
    const response = await fetch(moto.endpoint + url, {
      method,
      headers: kept.map((name) => [name, headers[name]]),
      body: body || undefined,
    });
    const { 'content-length': _length, 'transfer-encoding': _encoding, ...rest } = Object.fromEntries(response.headers);
    return { status: response.status, headers: rest, body: await response.text() };
  }

  function answer(service, request, body) {
    const target = request.headers['x-amz-target'];
    const input = target ? JSON.parse(body) : qs.parse(body, { allowDots: true, depth: 9, arrayLimit: 1000 });
    const action = target?.split('.').at(-1) ?? input.Action ?? 'DescribeCluster';
    const resource = input.PathPrefix && `arn:aws:iam::${ACCOUNT}:instance-profile${input.PathPrefix}`;
    const refusal = permissions.refusal(service, `${service}:${action}`, resource);
    if (refusal) throw refusal;

    if (service === 'ec2') return xmlReply({ [`${action}Response`]: ec2.answer(action, input) });
    if (service === 'pricing') return jsonReply({ FormatVersion: 'aws_v1', PriceList: priceList });
    if (service === 'ssm') return imageParameter(input);
    if (service === 'sts') return credentials();
    const forwarding = forward(request, body);
    inFlight.add(forwarding);
    return forwarding.finally(() => inFlight.delete(forwarding));
  }

  const { cert, key } = await certificate(AWS_HOSTS);
  const server = https.createServer({ cert, key }, async (request, response) => {
    const [service] = request.headers.host.replace(/^api\./, '').split('.');
    let reply;
    try {
      reply = await answer(service, request, await text(request));
    } catch (error) {
      if (!(error instanceof AwsError)) console.warn(error);
      reply = errorReply(service, { code: 'InternalError', status: 500, ...error, message: error.message });
    }
    response.writeHead(reply.status, reply.headers).end(reply.body);
  });
  // Go's client keeps an idle connection for 90 seconds, and a call fails if the server closes it first.
  server.keepAliveTimeout = minutes(2);
  const listener = await listen(server, '127.0.0.1', 443);
  return {
    cert,
    ec2,
    ec2Endpoint: `https://ec2.${REGION}.amazonaws.com`,
    permissions,
    /** The controller's last poll of the queue is still waiting in moto. */
    stop: () => Promise.allSettled([listener.stop(), ...inFlight]),
  };
}
