/** Whether karpwatch told a story right, as docs/contribute/lab.md defines it. */

import { unique } from '../../shared/base/collections.ts';
import { listed } from '../../shared/base/text.ts';
import { minutes } from '../../shared/base/time.ts';

const minutesBetween = (from, to) => Math.round((Date.parse(to) - Date.parse(from)) / minutes(1));
const rulesOf = (notices) => listed(unique(notices.map(({ rule }) => rule)));

/** The notice with which each finding first went above info, since it last opened. */
function alertsAmong(notices) {
  const loud = new Set();
  return notices.filter(({ key, type, severity }) => {
    if (type === 'resolved') loud.delete(key);
    return type !== 'resolved' && severity !== 'info' && !loud.has(key) && loud.add(key);
  });
}

/** The first audit that saw a finding gone, where a later one saw it again. Notices alone can hide this. */
function flapOf(id, audits) {
  const statuses = audits.map(({ report }) => report.findings.find((finding) => finding.id === id)?.status);
  const gone = statuses.indexOf('resolved', statuses.indexOf('firing'));
  return gone >= 0 && statuses.includes('firing', gone) ? audits[gone] : undefined;
}

function mistakesAbout(alert, { belowCritical }, { brokenAt, fixedAt }, audits, resolution) {
  const flap = flapOf(alert.finding.id, audits);
  const early = resolution && resolution.finding.resolvedAt < fixedAt;
  const closedAs = resolution?.finding.resolution;
  const severities = audits.flatMap(({ notices }) => notices.filter(({ key }) => key === alert.key));
  return [
    alert.at > fixedAt && 'it alerted only after the fix',
    belowCritical &&
      severities.some(({ severity }) => severity === 'critical') &&
      'it is critical, though nodes launch',
    flap && `it closed ${minutesBetween(brokenAt, flap.report.at)} min after the break, and came back`,
    early && !flap && `it resolved ${minutesBetween(resolution.at, fixedAt)} min before the fix`,
    closedAs && closedAs !== 'fixed' && `it closed as ${closedAs}`,
    !resolution && `it is still open ${minutesBetween(fixedAt, audits.at(-1).report.at)} min after the fix`,
  ];
}

/** A story is right if it has no `mistakes`. The two spans are minutes, where there was something to measure. */
export function judge(story, { about, audits }) {
  const notices = audits.flatMap((audit) => audit.notices);
  const alerts = alertsAmong(notices);
  if (!story.rule) return { mistakes: alerts.length > 0 ? [`${rulesOf(alerts)} alerted on a healthy cluster`] : [] };

  const early = alerts.filter(({ at }) => at < about.brokenAt);
  const later = alerts.filter((one) => !early.includes(one));
  const [alert, ...again] = later.filter(({ rule }) => rule === story.rule);
  // An upgrade can also bring a fault that does no harm yet, and it is right to say so.
  const others = later.filter(({ rule, finding }) => rule !== story.rule && finding.confidence !== 'latent');
  const resolution = notices.findLast(({ type, key }) => type === 'resolved' && key === alert?.key);
  const fixed = resolution && resolution.finding.resolvedAt >= about.fixedAt;
  return {
    mistakes: [
      early.length > 0 && `${rulesOf(early)} alerted before the break`,
      !alert && `${story.rule} never alerted`,
      others.length > 0 && `${rulesOf(others)} alerted ${alert ? 'too' : 'instead'}`,
      again.length > 0 && `${story.rule} alerted ${again.length + 1} times`,
      ...(alert ? mistakesAbout(alert, story, about, audits, resolution) : []),
    ].filter(Boolean),
    toAlert: alert && minutesBetween(about.brokenAt, alert.at),
    toResolution: fixed ? minutesBetween(about.fixedAt, resolution.at) : undefined,
  };
}
