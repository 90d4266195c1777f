/** A virtual clock, and a network in memory. While they are installed, no HTTP request can leave this process. */
import http from 'node:http';
import https from 'node:https';
import { syncBuiltinESMExports } from 'node:module';
import { duplexPair } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import FakeTimers from '@sinonjs/fake-timers';

/** Two round trips to another region. */
const HANDSHAKE = 140;

export const wait = (span) => new Promise((resolve) => setTimeout(resolve, span));
const turn = () => new Promise(setImmediate);

function asSocket(stream) {
  for (const method of ['setTimeout', 'setKeepAlive', 'setNoDelay', 'ref', 'unref']) stream[method] = () => stream;
  return stream;
}

/** `answer(request, body)` gives `{ latency, status, headers, body }`, or nothing to leave the caller hanging. */
export function installNetwork(start, answer) {
  const clock = FakeTimers.install({ now: start, toFake: ['Date', 'setTimeout', 'clearTimeout', 'performance'] });
  const [realTimeout, agents] = [
    AbortSignal.timeout,
    [http, https].map(({ Agent }) => [Agent, Agent.prototype.createConnection]),
  ];
  AbortSignal.timeout = (span) => {
    const controller = new AbortController();
    setTimeout(() => controller.abort(new DOMException('timed out', 'TimeoutError')), span);
    return controller.signal;
  };
  syncBuiltinESMExports();

  const network = { serverTime: 0 };
  const server = http.createServer(async (request, response) => {
    const body = await buffer(request);
    const began = process.hrtime.bigint();
    const reply = answer(request, body);
    network.serverTime += Number(process.hrtime.bigint() - began) / 1e6;
    if (!reply) return;
    await wait(reply.latency + (request.socket.greeted ? 0 : HANDSHAKE));
    request.socket.greeted = true;
    response.writeHead(reply.status ?? 200, reply.headers).end(reply.body);
  });
  for (const [Agent] of agents) {
    Agent.prototype.createConnection = () => {
      const [near, far] = duplexPair().map(asSocket);
      near.on('close', () => far.destroy());
      server.emit('connection', far);
      return near;
    };
  }

  return Object.assign(network, {
    /** Time moves only when all that could happen without it has happened. */
    async runUntil(end) {
      let reached = false;
      setTimeout(() => {
        reached = true;
      }, end - Date.now());
      while (!reached) {
        for (let turns = 0; turns < 3; turns++) await turn();
        clock.next();
      }
    },
    uninstall() {
      clock.uninstall();
      AbortSignal.timeout = realTimeout;
      for (const [Agent, createConnection] of agents) Agent.prototype.createConnection = createConnection;
      syncBuiltinESMExports();
    },
  });
}
