import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadStory, STORIES } from '../lab/stories.ts';
import { judge } from './judge.ts';
import { replay } from './replay.ts';

/** The stories that karpwatch tells wrong. Take one out when you mend it. */
const STILL_WRONG = [
  'budget-holds-drift',
  'deployment-deleted',
  'every-node-drifts',
  'image-older-than-chart',
  'instances-never-join',
  'instances-terminate-at-launch',
  'kubelet-stops',
  'limit-reached',
  'list-instance-profiles-denied',
  'no-capacity',
  'nodes-never-ready',
  'pass-role-denied',
  'pinned-ami-missing',
  'queue-deleted',
  'role-binding-deleted',
  'startup-taint-stays',
  'trust-policy-refuses',
];

async function mistakesIn(name) {
  const story = await loadStory(name);
  const played = await replay(story);
  expect(played.about.cause).toBe(story.cause);
  return judge(story, played).mistakes;
}

const SLOW = { timeout: 120_000 };

test.for(STORIES.filter((name) => !STILL_WRONG.includes(name)))('the story %s is right', SLOW, async (name) => {
  expect(await mistakesIn(name)).toEqual([]);
});

test.for(STILL_WRONG)('the story %s is still wrong', SLOW, async (name) => {
  expect(await mistakesIn(name)).not.toEqual([]);
});

test('each recording has a story, and together they take at most 5 MB', () => {
  const folder = 'test/recordings';
  expect(readdirSync(folder).sort()).toEqual(STORIES.toSorted());
  const sizes = readdirSync(folder, { recursive: true }).map((file) => statSync(join(folder, file)).size);
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(5e6);
});
