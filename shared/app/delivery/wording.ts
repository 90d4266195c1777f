/** The words that every rendering of a finding shares. */
import type { EvidenceItem, Finding, Resolution } from '../../core/findings/finding.ts';
import type { Notice, NoticeType } from '../../core/findings/notice.ts';

const RESOLUTIONS: Record<Resolution, string> = {
  fixed: 'The cluster no longer shows the fault.',
  'cluster-deleted': 'The cluster was deleted.',
  withdrawn: 'The check no longer applies to this cluster.',
};

/** How a finding ended, in a sentence. */
export function outcomeOf({ resolution, resolutionReason: reason }: Finding): string {
  if (!resolution || !reason) return RESOLUTIONS[resolution ?? 'fixed'];
  return `${resolution === 'fixed' ? 'Fixed' : 'Closed, but not shown to be fixed'}: ${reason}.`;
}

/** `CRITICAL`, `WARNING (suspected)` or `RESOLVED`. */
export function standing({ status, severity, confidence }: Finding): string {
  if (status === 'resolved') return 'RESOLVED';
  const qualifiers = [confidence, status].filter((word) => word !== 'confirmed' && word !== 'firing');
  return `${severity.toUpperCase()}${qualifiers.length > 0 ? ` (${qualifiers.join(', ')})` : ''}`;
}

export const ADVERBS: Record<NoticeType, string> = { opened: '', escalated: 'Now ', reminder: 'Still ', resolved: '' };

export const headline = ({ type, finding }: Notice): string => `${ADVERBS[type]}${standing(finding)}`;

export const evidenceLabel = ({ source, count }: EvidenceItem): string =>
  source === 'log' ? `Log${count && count > 1 ? `, ${count} times` : ''}` : 'Cluster';
