/** The course that every story takes. */
import { iso, minutes } from '../../shared/base/time.ts';

/** In minutes. The time after the fix outlasts the 20 for which most rules wait for a log to stay quiet. */
const HEALTHY_FOR = 3;
const BROKEN_FOR = 15;
const FIXED_FOR = 25;

/** Returns the times of the break, the fix and the recovery. `onInstalled` is called as soon as the chart is in. */
export async function play(story, lab, onInstalled) {
  await lab.install(story.release, story.install);
  await onInstalled();
  await lab.untilControllerReady();
  await lab.applyManifests();
  await story.prepare?.(lab);
  await lab.scaleBy(2);
  await lab.untilPodsRun();
  lab.note('The cluster works.');
  await lab.wait(HEALTHY_FOR);

  if (!story.fault) {
    await story.workday(lab);
    await lab.untilPodsRun();
    return {};
  }

  const brokenAt = iso(Date.now());
  lab.note('Made the fault.');
  await story.fault(lab);
  await lab.scaleBy(2);
  await lab.wait(story.brokenFor ?? BROKEN_FOR);

  const fixedAt = iso(Date.now());
  lab.note('Began the fix.');
  await story.fix(lab);
  const followup = lab.wait(story.fixedFor ?? FIXED_FOR);
  await lab.untilPodsRun(minutes(story.fixedFor ?? FIXED_FOR));
  const recoveredAt = iso(Date.now());
  lab.note('Every pod runs.');
  await followup;
  await story.verify?.(lab);
  return { brokenAt, fixedAt, recoveredAt };
}
