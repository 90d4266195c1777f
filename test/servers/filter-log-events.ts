/** FilterLogEvents as AWS documents it, where moto differs: patterns, stream names and prefixes, order, and empty pages. */

import { parseJson } from '../../shared/text.ts';

/** Equality with `*` or a regular expression, joined by `&&`, with `||` only inside parentheses. */
function jsonMatcher(pattern) {
  const comparison = (text) => {
    const [, path, wildcard, regex] = /^\$\.(\S+) = (?:"([^"]*)"|%([\w.*|]+)%)$/.exec(text);
    const keys = [...path.matchAll(/\['(.+?)'\]|\w+/g)].map(([plain, quoted]) => quoted ?? plain);
    const expected = RegExp(regex ?? `^${wildcard.replaceAll('*', '.*')}$`);
    return (event) => {
      const value = keys.reduce((inner, key) => inner?.[key], event);
      return typeof value === 'string' && expected.test(value);
    };
  };
  const clauses = pattern
    .slice(2, -2)
    .split(' && ')
    .map((clause) =>
      clause
        .replace(/^\((.*)\)$/, '$1')
        .split(' || ')
        .map(comparison),
    );
  return (message) => clauses.every((clause) => clause.some((holds) => holds(parseJson(message))));
}

function matcher(pattern = '') {
  if (pattern.length > 1024 || /^\s*[[%]/.test(pattern)) throw new Error(`unsupported filter pattern: ${pattern}`);
  if (pattern.startsWith('{')) return jsonMatcher(pattern);
  const terms = [...pattern.matchAll(/([?-])?(?:"([^"]*)"|(\S+))/g)].map(([, sign, phrase, word]) => ({
    sign,
    text: phrase ?? word,
  }));
  const required = terms.filter(({ sign }) => sign !== '?');
  // Beside any other term, the optional ones are ignored.
  if (required.length > 0 || terms.length === 0)
    return (message) => required.every(({ sign, text }) => message.includes(text) !== (sign === '-'));
  return (message) => terms.some(({ text }) => message.includes(text));
}

/** One page of `events`. Every scan starts with an empty page, which a client must not take for the end. */
export function filterLogEvents(events, request, pageSize = 10_000) {
  if (request.logStreamNames && request.logStreamNamePrefix)
    throw new Error('stream names and a prefix were both given');
  if (!request.nextToken) return { events: [], nextToken: '0' };
  const matches = matcher(request.filterPattern);
  const found = events
    .filter(({ timestamp }) => timestamp >= request.startTime && timestamp <= request.endTime)
    .filter(
      ({ logStreamName, message }) => logStreamName.startsWith(request.logStreamNamePrefix ?? '') && matches(message),
    )
    .filter(({ logStreamName }) => request.logStreamNames?.includes(logStreamName) ?? true)
    .sort((a, b) => a.timestamp - b.timestamp);
  if (request.startFromHead === false) found.reverse();
  const start = Number(request.nextToken);
  const end = start + Math.min(request.limit ?? pageSize, pageSize);
  return { events: found.slice(start, end), nextToken: end < found.length ? String(end) : undefined };
}

export const awsError = (type, message, status = 400) => ({
  status,
  headers: { 'content-type': 'application/x-amz-json-1.1', 'x-amzn-errortype': type },
  body: { __type: type, message },
});
