/** Plays one story and writes its recording. `record.ts` starts this in namespaces of its own. */
import '../support/environment.ts';
import { listed } from '../../shared/base/text.ts';
import { changesSince, writeRecording } from '../replay/recording.ts';
import { startLab } from './lab.ts';
import { play } from './play.ts';
import { takeSnapshot } from './snapshot.ts';
import { loadStory } from './stories.ts';
import { SYSTEM_NODE } from './system-node.ts';

// The first process of a PID namespace ends on no signal that it does not handle.
process.on('SIGINT', () => process.exit(130));

const [name, draftFolder] = process.argv.slice(2);
const story = await loadStory(name);
const lab = await startLab(story.release);
const { kubernetes, systemNode, notes } = lab;
const { gitVersion } = await kubernetes.request('GET', '/version');
const changes = [];
let latest = {};

function save(times, folder) {
  const releases = [...new Set(systemNode.containers.map(({ release }) => release))];
  const made = `Recorded on ${changes[0].at.slice(0, 10)} by npm run record, with Karpenter ${listed(releases)} built from source, on Kubernetes ${kubernetes.version}.`;
  const about = { made, cause: story.cause, kubernetes: gitVersion, node: SYSTEM_NODE, ...times, notes };
  writeRecording(folder, { about, changes, containers: systemNode.containers });
}

async function takeFrame() {
  const objects = await takeSnapshot(kubernetes);
  changes.push(...changesSince(latest, { at: Date.now(), objects }));
  latest = objects;
  save({}, draftFolder);
}

try {
  const times = await play(story, lab, () => lab.every(1, takeFrame));
  await takeFrame();
  save(times, story.recordingFolder);
} catch (error) {
  console.error(error);
  process.exitCode = 1;
}
await lab.stop();
// A story that has failed may still be waiting for its next step.
process.exit();
