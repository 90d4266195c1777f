/** Instants and durations are milliseconds inside karpwatch, and ISO 8601 text in all that it shows. */

export const seconds = (count: number): number => count * 1000;
export const minutes = (count: number): number => seconds(count * 60);
export const hours = (count: number): number => minutes(count * 60);
export const days = (count: number): number => hours(count * 24);

export const iso = (instant: number): string => new Date(instant).toISOString();

/** An instant in a sentence: `2026-12-01 10:15:30 UTC`. */
export const readableTime = (instant: number | string): string =>
  `${new Date(instant).toISOString().slice(0, 19).replace('T', ' ')} UTC`;

const ZONED_TIME = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?(?:Z|[+-]\d\d:?\d\d)$/;

/** Reads an ISO 8601 time that states its zone. `Date.parse` alone would guess at anything else. */
export function parseTime(text: unknown): number | undefined {
  if (typeof text !== 'string' || !ZONED_TIME.test(text)) return undefined;
  const instant = Date.parse(text);
  return Number.isNaN(instant) ? undefined : instant;
}

type Instants = readonly (number | undefined)[];

export const earliest = (instants: Instants): number | undefined => pick(instants, Math.min);
export const latest = (instants: Instants): number | undefined => pick(instants, Math.max);

function pick(instants: Instants, choose: (a: number, b: number) => number): number | undefined {
  let chosen: number | undefined;
  for (const instant of instants) if (instant !== undefined) chosen = choose(chosen ?? instant, instant);
  return chosen;
}

/** A duration in a sentence, to its two largest units: `2 h 5 min`. */
export function readableSpan(span: number): string {
  const total = Math.max(0, Math.round(span / minutes(1)));
  const [day, hour, minute] = [Math.floor(total / 1440), Math.floor(total / 60) % 24, total % 60];
  if (day > 0) return hour > 0 ? `${day} d ${hour} h` : `${day} d`;
  if (hour > 0) return minute > 0 ? `${hour} h ${minute} min` : `${hour} h`;
  return `${minute} min`;
}

/** The time, for code that waits. Tests supply one that does not. */
export interface Clock {
  now(): number;
  sleep(span: number): Promise<void>;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  sleep: (span) => new Promise((resolve) => setTimeout(resolve, span)),
};
