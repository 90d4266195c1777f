import { oneLine } from '../../base/text.ts';
import type { Notice } from '../../core/findings/notice.ts';
import { labelOf } from '../../core/model/cluster.ts';
import { findingLines } from './plain-text.ts';
import { headline } from './wording.ts';

const MAX_SUBJECT_LENGTH = 99;
const WIDTH = 100;

/** SNS refuses a subject that is long, has a line break or is not ASCII. */
export function subjectOf(notice: Notice): string {
  const subject = oneLine(`${headline(notice)} ${notice.cluster.name}: ${notice.finding.title}`).replace(
    /[^ -~]/g,
    '?',
  );
  return subject.length > MAX_SUBJECT_LENGTH ? `${subject.slice(0, MAX_SUBJECT_LENGTH - 3)}...` : subject;
}

export const emailOf = (notice: Notice): string =>
  [
    `${headline(notice)}: ${oneLine(notice.finding.title)}`,
    `Cluster ${oneLine(labelOf(notice.cluster))}`,
    '',
    ...findingLines(notice.finding, WIDTH),
  ].join('\n');
