import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { recordsOf } from '../io/logs/parse/read-log.ts';
import { reference } from './folder.ts';

const EVENTS = readFileSync(reference('logs/envelopes.jsonl'), 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line));

/** The events that make one record share a name, but for a number at its end. */
const nameOf = ({ shipper }) => shipper.replace(/-\d$/, '');
const NAMES = [...new Set(EVENTS.map(nameOf))];

function expectedText(name) {
  if (name.endsWith('panic-line')) return /^panic: runtime error: .*\ngoroutine 1 \[running\]:$/;
  if (name.endsWith('partial'))
    return /^Reconciler error: conversion webhook .*"pool-385"; incompatible with nodepool "pool-386"/;
  if (name.includes('-open')) return /^Failed calling webhook, failing open validation\.webhook\.karpenter\.sh/;
  return /no endpoints available for service "karpenter"/;
}

const TIME = '2026-12-01T10:15:30.123';
const FORMS = {
  'one message a line': (events) => events.map(({ message }) => message).join('\n'),
  'aws logs tail': (events) =>
    events.map(({ logStream, message }) => `${TIME}000+00:00 ${logStream} ${message}`).join('\n'),
  'filter-log-events': (events) =>
    JSON.stringify({
      events: events.map(({ logStream, message }) => ({
        logStreamName: logStream,
        timestamp: Date.parse(`${TIME}Z`),
        message,
      })),
    }),
};

describe.for(Object.entries(FORMS))('saved as %s', ([, save]) => {
  test.for(NAMES)('the events of %s give one record, with its text and time', async (name) => {
    const records = await recordsOf(save(EVENTS.filter((event) => nameOf(event) === name)), {
      // The API server's log is taken only for the lines that a rule knows.
      known: name.startsWith('eks-control-plane/'),
      until: Date.parse('2026-12-02T00:00Z'),
    });
    expect(records).toMatchObject([{ text: expect.stringMatching(expectedText(name)), time: Date.parse(`${TIME}Z`) }]);
  });
});
