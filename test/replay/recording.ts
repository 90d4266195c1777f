/**
 * A recording is a folder:
 * - `about.json` has the true cause, how the recording was made, and the times of the break and the fix.
 * - `objects.jsonl.gz` has a line with the time of each minute, followed by what changed in it, as JSON Patch operations.
 * - Each run of the controller has a `.log.gz`, with the name and the form that a kubelet gives it.
 */
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { applyPatch, createPatch } from 'rfc6902';
import { iso } from '../../shared/base/time.ts';

/** The lines of `objects.jsonl.gz` for one minute. */
export const changesSince = (before, { at, objects }) => [{ at: iso(at) }, ...createPatch(before, objects)];

export function writeRecording(folder, { about, changes, containers }) {
  const writeLines = (file, lines) =>
    writeFileSync(join(folder, file), gzipSync(lines.map((line) => `${line}\n`).join('')));

  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'about.json'), `${JSON.stringify(about, null, 2)}\n`);
  writeLines(
    'objects.jsonl.gz',
    changes.map((change) => JSON.stringify(change)),
  );
  for (const { pod, namespace, id, lines } of containers) {
    writeLines(
      `${pod}_${namespace}_controller-${id}.log.gz`,
      lines.map(({ time, stream, text }) => `${iso(time)} ${stream} F ${text}`),
    );
  }
}

export function readRecording(folder) {
  const linesOf = (file) =>
    gunzipSync(readFileSync(join(folder, file)))
      .toString()
      .split('\n')
      .slice(0, -1);

  const frames = [];
  for (const change of linesOf('objects.jsonl.gz').map((line) => JSON.parse(line))) {
    if (change.at) frames.push({ at: Date.parse(change.at), objects: structuredClone(frames.at(-1)?.objects ?? {}) });
    else if (applyPatch(frames.at(-1).objects, [change]).some(Boolean))
      throw new Error(`${folder} is damaged: the change to ${change.path} does not apply.`);
  }

  const containers = readdirSync(folder).flatMap((file) => {
    const names = /^(?<pod>.+)_(?<namespace>.+)_controller-(?<id>\w+)\.log\.gz$/.exec(file)?.groups;
    const parse = (line) => {
      const [, time, stream, text] = /^(\S+) (\S+) F (.*)$/s.exec(line);
      return { time: Date.parse(time), stream, text };
    };
    return names ? [{ ...names, lines: linesOf(file).map(parse) }] : [];
  });
  return { about: JSON.parse(readFileSync(join(folder, 'about.json'), 'utf8')), frames, containers };
}
