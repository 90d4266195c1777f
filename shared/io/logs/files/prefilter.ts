/**
 * Drops the INFO and DEBUG lines that no rule reads, before they are parsed. They are nearly all of a large log.
 *
 * A run is a series of complete records, each with a commit, whose times neither fall nor cross `until`. Its first line
 * and its last two are always kept: they give the log's span and newest commit, and a stack trace keeps its record.
 */
import { iso } from '../../../base/time.ts';

/** A longer line may be many records that were pasted together. */
const MAX_ROUTINE_LENGTH = 4096;
const LATEST_TIME = Date.parse('9999-12-31T23:59:59.999Z');

/** From `kubectl logs --timestamps` or the container runtime. */
const STAMP = String.raw`\d{4}-\d\d-\d\dT\S{8,24} (?:std(?:out|err) F )?`;
/** In UTC and with milliseconds, so that times compare as text. */
const TIME = String.raw`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z`;
const LEVEL = '(?:INFO|DEBUG|ERROR)';
const RECORD_START = RegExp(`^(?:${STAMP})?(?:\\{"level":"${LEVEL}","time":"(${TIME})|(${TIME})\t${LEVEL}\t)`);

/** Kept wherever they stand, since a second record may start on the line. */
const LEVELS_KEPT = ['ERROR', 'WARN', 'FATAL'];

/** A colour code or a no-break space. In the pattern of phrases, a single character would double its time. */
const mayHidePhrase = (line: string): boolean => line.includes('\x1b') || line.includes('\u00a0');

/** Returns a filter for consecutive lines. It keeps every line that contains one of `phrases`. */
export function prefilter(phrases: readonly string[], until: number): (lines: string[]) => string[] {
  const wanted = RegExp([...LEVELS_KEPT, ...phrases.map(patternFor)].join('|'));
  const limit = iso(Math.max(0, Math.min(until, LATEST_TIME)));

  return (lines) => {
    const times = lines.map(timeOfRecord);
    const continuesRun = times.map((time, index) => {
      const previous = times[index - 1];
      return time && previous && previous <= time && (time <= limit || previous > limit);
    });
    return lines.filter((line, index) => {
      const insideRun = continuesRun[index] && continuesRun[index + 1] && continuesRun[index + 2];
      return !insideRun || line.length > MAX_ROUTINE_LENGTH || wanted.test(line) || mayHidePhrase(line);
    });
  };
}

function timeOfRecord(line: string): string | undefined {
  // A line that was cut short, or has a panic appended, does not end in a brace.
  const match = line.endsWith('}') && line.includes('"commit":') ? RECORD_START.exec(line) : null;
  return match?.[1] ?? match?.[2];
}

/** The longest part of a phrase that a line contains as it is: a colon may join two fields, and JSON escapes the rest. */
const patternFor = (phrase: string): string =>
  phrase
    .split(/: ?|[^ -~]|[<>&"\\]/)
    .reduce((a, b) => (b.length > a.length ? b : a))
    .trim()
    .replace(/[^\w ]/g, '\\$&');
