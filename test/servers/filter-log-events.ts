/** FilterLogEvents as AWS documents it, where moto differs: patterns, stream prefixes, order, and empty pages. */

function matcher(pattern = '') {
  if (pattern.length > 1024 || /^\s*[{[%]/.test(pattern)) throw new Error(`unsupported filter pattern: ${pattern}`);
  const terms = [...pattern.matchAll(/(\?)?(?:"([^"]*)"|(\S+))/g)].map(([, optional, phrase, word]) => ({
    optional,
    text: phrase ?? word,
  }));
  const required = terms.filter(({ optional }) => !optional);
  // Beside any other term, the optional ones are ignored.
  if (required.length > 0 || terms.length === 0)
    return (message) => required.every(({ text }) => message.includes(text));
  return (message) => terms.some(({ text }) => message.includes(text));
}

/** One page of `events`. Every scan starts with an empty page, which a client must not take for the end. */
export function filterLogEvents(events, request, pageSize = 10_000) {
  if (!request.nextToken) return { events: [], nextToken: '0' };
  const matches = matcher(request.filterPattern);
  const direction = request.startFromHead === false ? -1 : 1;
  const found = events
    .filter(({ timestamp }) => timestamp >= request.startTime && timestamp <= request.endTime)
    .filter(
      ({ logStreamName, message }) => logStreamName.startsWith(request.logStreamNamePrefix ?? '') && matches(message),
    )
    .sort((a, b) => direction * (a.timestamp - b.timestamp));
  const start = Number(request.nextToken);
  const end = start + Math.min(request.limit ?? pageSize, pageSize);
  return { events: found.slice(start, end), nextToken: end < found.length ? String(end) : undefined };
}

export const awsError = (type, message, status = 400) => ({
  status,
  headers: { 'content-type': 'application/x-amz-json-1.1', 'x-amzn-errortype': type },
  body: { __type: type, message },
});
