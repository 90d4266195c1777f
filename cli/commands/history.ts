/** The flags of `karpwatch history`. What they do is in history-actions.ts, which loads only when one is run. */
import { type Command, Option } from 'commander';
import { EVENT_TYPES } from '../../shared/app/history/verify/selection.ts';
import { days, parseTime } from '../../shared/base/time.ts';
import { SEVERITIES } from '../../shared/core/findings/finding.ts';
import { addStoreOptions } from '../options/deployment.ts';
import { accountId, checked, duration, nonEmpty, repeated } from '../options/values.ts';
import { formatOption, type Terminal } from '../output/terminal.ts';

const actions = () => import('./history-actions.ts');

/** A date without a time is in UTC, and `intoDay` is the offset into that day. */
const timeParser = (intoDay: number) =>
  checked((value) => {
    if (/^(?:\d{1,4}[mhdw])+$/.test(value)) return Date.now() - duration(value);
    // Date.parse takes 30 February for a day in March.
    const midnight = Date.parse(`${value.slice(0, 10)}T00:00Z`);
    if (Number.isNaN(midnight) || !new Date(midnight).toISOString().startsWith(value.slice(0, 10))) return undefined;
    return value.length === 10 ? midnight + intoDay : parseTime(value);
  }, 'a day such as 2026-12-01, a time with its zone such as 2026-12-01T10:15:00Z, or an age such as 12h or 30d');

const addPlace = (command: Command): Command =>
  addStoreOptions(command).addOption(
    new Option('--copy <dir>', "a copy of the bucket's or a store's history folder")
      .argParser(nonEmpty)
      .conflicts(['region', 'store']),
  );

const addSelection = (command: Command, until: string): Command =>
  addPlace(command)
    .option('--since <time>', 'from this day (UTC), time, or age such as 30d', timeParser(0))
    .option('--until <time>', until, timeParser(days(1) - 1))
    .option('--cluster <name|arn>', 'only this cluster; * is a wildcard; repeatable', repeated)
    .option('--account <id>', "only this account's clusters; repeatable", (value, values?: string[]) =>
      repeated(accountId(value), values),
    );

const publicKeyOption = (): Option =>
  new Option(
    '--public-key <file>',
    "trust this key, in place of the deployment's or the store's; --copy needs it",
  ).argParser(nonEmpty);

const VERIFY_EXAMPLES = `
Examples:
  karpwatch history verify                       the deployment, to within two hours of now
  karpwatch history verify --store .karpwatch
  karpwatch history verify --copy history/ --public-key karpwatch.pem --until 2026-12-31

Exit codes: 0 the history is intact, 1 it is not, 2 it could not be read.`;

const LIST_EXAMPLES = `
Examples:
  karpwatch history list --since 7d --severity critical
  karpwatch history list --type silence
  karpwatch history list --since 2026-10-01 --until 2026-12-31 --type finding --format csv > findings.csv`;

const REPORT_EXAMPLES = `
Example:
  karpwatch history report --since 2026-10-01 --until 2026-12-31 --output q4.html`;

export function addHistory(program: Command, terminal: Terminal, exit: (code: number) => void): void {
  const history = program.command('history').description('verify, list or report the audit history');

  addSelection(
    history.command('verify').description('check that no record was tampered with, and list the periods with no audit'),
    'the history must reach this time, or the end of this day',
  )
    .addOption(publicKeyOption())
    .addOption(
      new Option('--fail-on <fault>', 'exit 1 on tampering alone, or on periods with no audit or digest too')
        .choices(['tampering', 'gaps'])
        .default('tampering'),
    )
    .addOption(formatOption())
    .addHelpText('after', VERIFY_EXAMPLES)
    .action(async (options) => exit(await (await actions()).verify(options, terminal)));

  const eventType = checked((value) => EVENT_TYPES.find((type) => type === value), `one of ${EVENT_TYPES.join(', ')}`);
  addSelection(
    history.command('list').description('list what happened, oldest first'),
    'to this time, or the end of this day',
  )
    .option('--rule <id>', 'only this rule; * is a wildcard; repeatable', repeated)
    .addOption(
      new Option('--severity <severity>', 'only findings of this severity or higher').choices(SEVERITIES.toReversed()),
    )
    .option('--type <type>', `only one of ${EVENT_TYPES.join(', ')}; repeatable`, (value, values?: string[]) =>
      repeated(eventType(value), values),
    )
    .addOption(formatOption().choices(['text', 'json', 'csv']))
    .addHelpText('after', LIST_EXAMPLES)
    .action(async (options) => (await actions()).list(options, terminal));

  addSelection(
    history.command('report').description('verify a period, and write one HTML page about it'),
    'to this time, or the end of this day',
  )
    .addOption(publicKeyOption())
    .option(
      '--output <file|->',
      'where to write the page, or - for standard output',
      nonEmpty,
      'karpwatch-history.html',
    )
    .addOption(formatOption('print a summary, or all the figures of the page'))
    .addHelpText('after', REPORT_EXAMPLES)
    .action(async (options) => (await actions()).report(options, terminal));

  addStoreOptions(history.command('key').description('print the public key that the digests are signed with'))
    .addOption(formatOption())
    .addHelpText('after', '\nKeep it where those who run karpwatch cannot change it, and give it to --public-key.')
    .action(async (options) => (await actions()).key(options, terminal));
}
