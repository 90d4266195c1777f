/** Each file in `stories/` is one story, and its recording is the folder of the same name in `../recordings/`. */
import { readdirSync } from 'node:fs';
import { basename, join } from 'node:path';

const FOLDER = join(import.meta.dirname, 'stories');

export const STORIES = readdirSync(FOLDER).map((file) => basename(file, '.ts'));

/** The stories that a command's arguments name, or all if it has none. */
export function chosenStories(names) {
  const unknown = names.find((name) => !STORIES.includes(name));
  if (unknown) throw new Error(`There is no story named ${unknown}. The stories are: ${STORIES.join(', ')}.`);
  return names.length > 0 ? names : STORIES;
}

export async function loadStory(name) {
  const { story } = await import(join(FOLDER, `${name}.ts`));
  return { ...story, name, recordingFolder: join(import.meta.dirname, '..', 'recordings', name) };
}
