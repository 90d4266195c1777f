import type { Check, Finding, Words } from './finding.ts';
import type { Links } from './folding.ts';

/** A fault as one audit sees it, before the lifecycle sets it against earlier audits. */
export interface Observation
  extends Words,
    Pick<Finding, 'subject' | 'severity' | 'confidence' | 'objects' | 'objectCount' | 'evidence' | 'references'> {
  /** The oldest evidence, or undefined where the fault's age cannot be known. */
  since?: number;
  /** The newest evidence. */
  until: number;
  /** How long the evidence must span before the finding fires. Infinite while the rule holds it back. */
  grace: number;
  links: Links;
}

/** What one rule made of one audit. */
export interface Assessment {
  check: Check;
  observations: Observation[];
  /** Set when the check saw enough to close this rule's findings that it no longer observes. */
  closesAs?: 'fixed' | 'withdrawn';
  /** The log has gone quiet but the cluster is unread: only what the log alone suggested can close. */
  closesSuspicions?: boolean;
  /** The cluster disproved what the log showed, so those lines are spent. */
  refutesLog?: boolean;
}
