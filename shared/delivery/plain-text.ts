/** A finding as text, for a terminal or an email. */
import type { Finding, Step } from '../findings/finding.ts';
import { oneLine } from '../text.ts';
import { readableTime } from '../time.ts';
import { evidenceLabel, RESOLUTIONS } from './wording.ts';

const LABEL_WIDTH = 10;

/** Breaks outside text into lines at spaces. A word longer than the width, such as a URL, stays whole. */
export function wrap(text: string, width: number): string[] {
  const lines: string[] = [];
  for (const word of oneLine(text).split(' ')) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + word.length < width) lines[lines.length - 1] = `${last} ${word}`;
    else lines.push(word);
  }
  return lines;
}

/** Puts `label` before the first line, and indents the others to match. */
export const hang = (label: string, lines: string[]): string[] =>
  lines.map((line, index) => (index === 0 ? label : ' '.repeat(label.length)) + line);

/** All of a finding below its title. Commands are never wrapped, so that they paste whole. */
export function findingLines(finding: Finding, width: number): string[] {
  const inner = width - LABEL_WIDTH;
  const section = (label: string, lines: string[]): string[] => hang(label.padEnd(LABEL_WIDTH), lines);
  const bullets = (items: string[]): string[] => items.flatMap((item) => hang('- ', wrap(item, inner - 2)));
  const identity = `${finding.rule}, since ${readableTime(finding.firstSeen)}`;
  if (finding.resolution)
    return [...section('Outcome', wrap(RESOLUTIONS[finding.resolution], inner)), ...section('Rule', [identity])];
  return [
    ...section('Cause', wrap(finding.cause, inner)),
    ...section('Impact', wrap(finding.impact, inner)),
    ...section(
      'Evidence',
      bullets(
        finding.evidence.map((item) => `${evidenceLabel(item)}: ${item.text}${item.link ? ` ${item.link}` : ''}`),
      ),
    ),
    ...section(
      'Fix',
      finding.remedy.flatMap((step, index) => hang(`${index + 1}. `, stepLines(step, inner - 3))),
    ),
    ...section('Avoid', bullets(finding.avoid)),
    ...section('Rule', [identity, ...finding.references]),
  ];
}

function stepLines({ text, command, risk, onlyIf }: Step, width: number): string[] {
  return [
    ...wrap(risk === 'safe' ? text : `[${risk}] ${text}`, width),
    ...(onlyIf ? wrap(`Only if ${onlyIf}.`, width) : []),
    ...(command ? [`  ${command.replace(/[\p{Cc}\p{Bidi_Control}]/gu, '?')}`] : []),
  ];
}
