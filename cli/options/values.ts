/** Parsers for the values of flags. */
import { type Command, InvalidArgumentError, Option } from 'commander';
import { days, hours, minutes, parseTime } from '../../shared/base/time.ts';
import { REGION } from '../../shared/core/model/cluster.ts';

export function checked<T>(parse: (value: string) => T | undefined, expected: string): (value: string) => T {
  return (value) => {
    const parsed = parse(value);
    if (parsed === undefined) throw new InvalidArgumentError(`Expected ${expected}.`);
    return parsed;
  };
}

/** For a flag that says what to act on. By default, commander would drop all but the last value. */
export const once =
  (parse: (value: string) => string) =>
  (value: string, earlier?: string): string => {
    const parsed = parse(value);
    if (earlier === undefined || earlier === parsed) return parsed;
    throw new InvalidArgumentError(
      `The flag takes one value, and already has ${earlier}. Run the command once for each.`,
    );
  };

/** An unset shell variable must not quietly select a default. */
export const nonEmpty = checked((value) => (value.trim() ? value : undefined), 'a value');
export const repeated = (value: string, values: string[] = []): string[] => [...values, nonEmpty(value)];
export const regionName = checked((value) => REGION.exec(value)?.[0], 'a region such as eu-west-1');
export const accountId = checked((value) => /^\d{12}$/.exec(value)?.[0], 'an account id of 12 digits');
export const zonedTime = checked(parseTime, 'a time with its zone, such as 2026-12-01T10:15:00Z');

const UNITS: Record<string, number> = { m: minutes(1), h: hours(1), d: days(1), w: days(7) };

export const duration = checked((value) => {
  if (!/^(?:\d{1,6}[mhdw])+$/.test(value)) return undefined;
  const parts = [...value.matchAll(/(\d+)(\w)/g)].map(([, count, unit = '']) => Number(count) * (UNITS[unit] ?? 0));
  return parts.reduce((sum, part) => sum + part) || undefined;
}, 'a duration such as 30m, 4h, 1d12h or 2w');

export const addSelectorOptions = (command: Command): Command =>
  command
    .option('--finding <id>', 'one finding', once(nonEmpty))
    .option('--rule <id>', 'the findings of a rule; * is a wildcard', once(nonEmpty))
    .option('--cluster <name|arn>', 'the findings of a cluster; * is a wildcard', once(nonEmpty))
    .option('--account <id>', "the findings of an account's clusters", once(accountId));

export const configOption = (): Option =>
  new Option('--config <file>', 'the settings (default: KARPWATCH_CONFIG, else karpwatch.yml if present)').argParser(
    nonEmpty,
  );

export const auditorAccountOption = (): Option =>
  new Option('--auditor-account <id>', 'the account that karpwatch is deployed in (default: yours)').argParser(
    accountId,
  );

export const auditorRegionOption = (): Option =>
  new Option(
    '--auditor-region <region>',
    'the region that karpwatch is deployed in (default: from the settings, else the AWS profile)',
  ).argParser(regionName);
