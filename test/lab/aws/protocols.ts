/** AWS's errors and EC2's XML, in the form that each service puts on the wire. */
import { randomUUID } from 'node:crypto';

export class AwsError extends Error {
  constructor(code, message, status = 400) {
    super(message);
    Object.assign(this, { code, status });
  }
}

/** EC2 writes each member of a list as an `item`. */
function xmlOf(value) {
  if (Array.isArray(value)) return value.map((item) => xmlOf({ item })).join('');
  if (typeof value !== 'object') return String(value).replaceAll('&', '&amp;').replaceAll('<', '&lt;');
  return Object.entries(value)
    .filter(([, inner]) => inner !== undefined)
    .map(([name, inner]) => `<${name}>${xmlOf(inner)}</${name}>`)
    .join('');
}

const reply = (status, type, body) => ({
  status,
  headers: { 'content-type': type, 'x-amzn-requestid': randomUUID() },
  body,
});

export const xmlReply = (document, status = 200) => reply(status, 'text/xml', xmlOf(document));
export const jsonReply = (document, status = 200) =>
  reply(status, 'application/x-amz-json-1.1', JSON.stringify(document));

export function errorReply(service, { code, message, status }) {
  const error = { Code: code, Message: message };
  if (service === 'ec2') return xmlReply({ Response: { Errors: { Error: error }, RequestID: randomUUID() } }, status);
  if (['iam', 'sts'].includes(service))
    return xmlReply({ ErrorResponse: { Error: error, RequestId: randomUUID() } }, status);
  return jsonReply({ __type: code, message }, status);
}
