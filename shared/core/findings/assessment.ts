import * as z from 'zod';
import type { Check, Finding, FindingText } from './finding.ts';
import type { Links } from './folding.ts';

/** What a rule needs to look again for a fault whose log lines and conditions have gone. */
export const traceSchema = z.object({
  /** By field, the values that it took. */
  fields: z.partialRecord(z.string(), z.array(z.string())),
  /** When the error was last seen. */
  last: z.number(),
});

export type Trace = z.infer<typeof traceSchema>;

/** A fault as one audit sees it, before the lifecycle sets it against earlier audits. */
export interface Observation
  extends FindingText,
    Pick<Finding, 'subject' | 'severity' | 'confidence' | 'objects' | 'objectCount' | 'evidence' | 'references'> {
  /** `harm`: the cluster's state shows it now. `report`: a log line or an event says so, and nothing refutes that. */
  kind: 'harm' | 'report';
  /** The oldest evidence, or undefined where the fault's age cannot be known. */
  since?: number;
  /** The newest evidence. */
  until: number;
  /** How long the evidence must span before the finding fires. Infinite while the rule holds it back. */
  grace: number;
  links: Links;
  trace?: Trace;
}

/** What one audit has on a finding that is open, where it did not observe the fault. */
export interface Followup {
  /**
   * - `harm`: the error has stopped, and the harm has not.
   * - `recovery`: the state shows that what failed has since worked, or that the object at fault is gone.
   * - `silence`: the sources that reported it were read whole, for long enough, and hold nothing.
   * - `moot`: nothing proves a repair, but the question no longer arises.
   * - `unknown`: what could tell is unread, skipped or stale.
   */
  kind: 'harm' | 'recovery' | 'silence' | 'moot' | 'unknown';
  reason: string;
  /** Set on a silence that Karpenter might keep with the fault still there. */
  inconclusive?: boolean;
}

/** What one rule made of one audit. */
export interface Assessment {
  check: Check;
  observations: Observation[];
  /** By subject, for each of the rule's open findings that is not among the observations. */
  followups: ReadonlyMap<string, Followup>;
}
