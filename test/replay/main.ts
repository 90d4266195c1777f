/** `npm run replay`: a row for each recorded story, and exit code 1 if any is wrong. */
import '../support/environment.ts';
import { Command, InvalidArgumentError } from 'commander';
import { columns } from '../../cli/output/columns.ts';
import { chosenStories, loadStory } from '../lab/stories.ts';
import { judge } from './judge.ts';
import { replay } from './replay.ts';

const HEADING = ['STORY', 'VERDICT', 'BREAK TO ALERT', 'FIX TO RESOLUTION', 'WHY'];

const span = (minutes) => (minutes === undefined ? '-' : `${minutes} min`);

function wholeMinutes(text) {
  if (!/^[1-9]\d?$/.test(text) || text > 60) throw new InvalidArgumentError('Expected a whole number from 1 to 60.');
  return Number(text);
}

function timelineOf({ about, audits }) {
  const notices = audits
    .flatMap((audit) => audit.notices)
    .map(({ at, type, rule, severity, finding }) => ({
      at,
      text: `karpwatch: ${type} ${rule} (${severity}, ${finding.confidence}): ${finding.title}`,
    }));
  const events = [...about.notes, ...notices].sort((a, b) => a.at.localeCompare(b.at));
  return [about.cause, ...events.map(({ at, text }) => `  ${at.slice(11, 19)} ${text}`)].join('\n');
}

async function replayAll(names, { sweepMinutes, timeline }) {
  const rows = [];
  for (const name of chosenStories(names)) {
    const story = await loadStory(name);
    const played = await replay(story, sweepMinutes);
    if (timeline) console.log(`${name}: ${timelineOf(played)}\n`);
    const { mistakes, toAlert, toResolution } = judge(story, played);
    rows.push([name, mistakes.length > 0 ? 'wrong' : 'right', span(toAlert), span(toResolution), mistakes.join('; ')]);
  }
  const right = rows.filter(([, verdict]) => verdict === 'right').length;
  console.log([...columns([HEADING, ...rows]), `${right} of ${rows.length} stories right`].join('\n'));
  process.exitCode = right === rows.length ? 0 : 1;
}

const program = new Command('npm run replay --')
  .argument('[stories...]', 'the stories to replay; all by default')
  .option('--sweep-minutes <count>', 'the time between audits', wholeMinutes, 1)
  .option('--timeline', 'also print what happened in each story, and each notice')
  .action(replayAll);
await program.parseAsync().catch((error) => program.error(error.message, { exitCode: 2 }));
