/** FilterLogEvents as AWS documents it, where moto differs: patterns, stream names and prefixes, order, and empty pages. */

import { parseJson } from '../../../shared/base/json.ts';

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

/**
 * The reply to one request for a group's `events`. A page looks at no more than `examined` events of the selected
 * streams, whether or not they match, so any page may be empty. The first always is.
 */
export function filterLogEvents(events, request, { pageSize = 10_000, examined = Infinity } = {}) {
  const { logStreamNames: names, logStreamNamePrefix: prefix, startTime, endTime, nextToken } = request;
  if (names && prefix) return awsError('InvalidParameterException', 'Stream names and a prefix were both given.');
  if (names?.some((name) => !events.some(({ logStreamName }) => logStreamName === name)))
    return awsError('ResourceNotFoundException', 'The specified log stream does not exist.');
  if (!nextToken) return { body: { events: [], nextToken: '0' } };

  const selected = events
    .filter(({ timestamp }) => timestamp >= startTime && timestamp <= endTime)
    .filter(({ logStreamName }) => names?.includes(logStreamName) ?? logStreamName.startsWith(prefix ?? ''))
    .sort((a, b) => a.timestamp - b.timestamp);
  if (request.startFromHead === false) selected.reverse();

  const matches = matcher(request.filterPattern);
  const page = [];
  let next = Number(nextToken);
  const end = Math.min(next + examined, selected.length);
  for (; next < end && page.length < Math.min(request.limit ?? pageSize, pageSize); next++)
    if (matches(selected[next].message)) page.push(selected[next]);
  return { body: { events: page, nextToken: next < selected.length ? String(next) : undefined } };
}

export const awsError = (type, message, status = 400) => ({
  status,
  headers: { 'content-type': 'application/x-amz-json-1.1', 'x-amzn-errortype': type },
  body: { __type: type, message },
});
