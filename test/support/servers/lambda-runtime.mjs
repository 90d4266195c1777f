/** Hosts one function bundle, as Lambda would, on a clock that the test can put forward. */
import { randomUUID } from 'node:crypto';
import { pathToFileURL } from 'node:url';

let ahead = 0;
const RealDate = Date;
globalThis.Date = new Proxy(RealDate, {
  construct: (target, args, newTarget) =>
    Reflect.construct(target, args.length > 0 ? args : [RealDate.now() + ahead], newTarget),
  get: (target, key) => (key === 'now' ? () => RealDate.now() + ahead : target[key]),
});

const [file, name] = process.argv.slice(2);
// A bundle that fails to load fails its invocations, with the reason.
const bundle = import(pathToFileURL(file));
bundle.catch(() => {});

process.on('message', async (invocation) => {
  ahead = invocation.ahead;
  const endsAt = Date.now() + invocation.timeout * 1000;
  const context = { awsRequestId: randomUUID(), getRemainingTimeInMillis: () => endsAt - Date.now() };
  try {
    process.send({ result: await (await bundle)[name](invocation.event, context) });
  } catch (error) {
    process.send({ error: error.stack });
  }
});
