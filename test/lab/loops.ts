import { setTimeout as sleep } from 'node:timers/promises';
import { minutes, seconds } from '../../shared/base/time.ts';

/** Runs `pass` again and again, as a controller does: what fails is reported, and tried again on the next pass. */
export function repeat(interval, pass) {
  const stopping = new AbortController();
  const ended = (async () => {
    while (!stopping.signal.aborted) {
      await pass().catch((error) => console.warn(error.message));
      await sleep(interval, undefined, stopping).catch(() => {});
    }
  })();
  return {
    async stop() {
      stopping.abort();
      await ended;
    },
  };
}

/** Waits until `check` returns something true without throwing. */
export async function until(what, check, patience = minutes(10)) {
  let cause;
  for (const deadline = Date.now() + patience; Date.now() < deadline; await sleep(seconds(3))) {
    try {
      if (await check()) return;
    } catch (error) {
      cause = error;
    }
  }
  throw new Error(`Gave up waiting until ${what}.`, { cause });
}
