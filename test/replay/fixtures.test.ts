/** The builders in `../support` must write what a real controller does. */
import { expect, test } from 'vitest';
import { loadStory } from '../lab/stories.ts';
import { joined, nodeClass, pool, unreadyPool } from '../support/cluster.ts';
import { ERRORS, fleetError, refusedFleet } from '../support/log-lines.ts';
import { admissionConfigs } from '../support/objects.ts';
import { readRecording } from './recording.ts';

const recordingOf = async (story) => readRecording((await loadStory(story)).recordingFolder);
const everyState = ({ frames }, resource) =>
  frames.flatMap(({ objects }) => Object.values(objects[resource].items ?? {}));

test.for([
  ['a healthy NodePool', pool(), 'nodepools', 'no-subnet-matches'],
  ['an unready NodePool', unreadyPool(), 'nodepools', 'no-subnet-matches'],
  ['an EC2NodeClass', nodeClass(), 'ec2nodeclasses', 'no-subnet-matches'],
  ['a NodeClaim with a node', joined(1), 'nodeclaims', 'no-subnet-matches'],
])('%s has only conditions that were recorded', async ([, built, resource, story]) => {
  const conditionsOf = ({ status }) =>
    (status?.conditions ?? []).map(({ type, status, reason }) => `${type}=${status} ${reason}`);
  const recorded = everyState(await recordingOf(story), resource).flatMap(conditionsOf);
  expect(conditionsOf(built).filter((condition) => !recorded.includes(condition))).toEqual([]);
});

test('the admission webhooks of 0.37 have the recorded paths and resources', async () => {
  const recording = await recordingOf('upgrade-leaves-webhooks');
  const summaryOf = ({ metadata, webhooks: [{ clientConfig, rules = [] }] }) =>
    [metadata.name, clientConfig.service.path, ...rules.flatMap(({ resources }) => resources).sort()].join(' ');
  const recorded = ['validatingwebhookconfigurations', 'mutatingwebhookconfigurations'].flatMap((resource) =>
    everyState(recording, resource).map(summaryOf),
  );
  expect(recorded).toEqual(expect.arrayContaining(admissionConfigs('0.37.0').map(summaryOf)));
});

/** `…` stands for what differs from one line to the next. */
test.for([
  ['upgrade-leaves-webhooks', ERRORS.rejected()],
  ['upgrade-without-conversion', ERRORS.noGroup('…')],
  ['image-older-than-chart', ERRORS.noConfig()],
  ['healthy-busy-1.0', ERRORS.noCertificate()],
  ['no-capacity', fleetError('InsufficientInstanceCapacity…').replace(/\)$/, '')],
  ['pass-role-denied', refusedFleet('UnauthorizedOperation…').replace(/\)$/, '')],
])('the error that stands for %s is in its log', async ([story, error]) => {
  const { containers } = await recordingOf(story);
  const parts = JSON.stringify(error).slice(1, -1).split('…');
  const lines = containers.flatMap((container) => container.lines.map(({ text }) => text));
  expect(lines.filter((line) => parts.every((part) => line.includes(part)))).not.toEqual([]);
});
