/** Stretches a recording for a rule that waits longer than anyone would record. */
import { hours, iso, minutes, parseTime } from '../../shared/base/time.ts';

/** What changed this recently in a steady state is a heartbeat: a Lease that is renewed, or an event that repeats. */
const HEARTBEAT = minutes(5);
const AUDIT_EVERY = hours(1);

const delayTimes = (json, from, by) =>
  json.replace(/(?<=")\d{4}-\d\d-\d\dT[\d:.]+Z(?=")/g, (time) =>
    parseTime(time) >= from ? iso(parseTime(time) + by) : time,
  );

/** Holds the last state before the fix for `span`. Its heartbeats go on, and all that follows comes that much later. */
export function holdBeforeFix({ about, frames, containers }, span) {
  const held = frames.findLast(({ at }) => at < parseTime(about.fixedAt));
  const delayFrame = ({ at, objects }, by) => ({
    at: at + by,
    objects: JSON.parse(delayTimes(JSON.stringify(objects), held.at - HEARTBEAT, by)),
  });
  const delayLine = (line) =>
    line.time > held.at ? { ...line, time: line.time + span, text: delayTimes(line.text, held.at, span) } : line;

  return {
    about: JSON.parse(delayTimes(JSON.stringify(about), held.at, span)),
    frames: [
      ...frames.filter(({ at }) => at <= held.at),
      ...Array.from({ length: span / AUDIT_EVERY }, (_, index) => delayFrame(held, (index + 1) * AUDIT_EVERY)),
      ...frames.filter(({ at }) => at > held.at).map((frame) => delayFrame(frame, span)),
    ],
    containers: containers.map((container) => ({ ...container, lines: container.lines.map(delayLine) })),
  };
}
