import type { OpenFinding, Scene } from '../context/audit-context.ts';
import type { Aftermath, Trace } from '../findings/assessment.ts';
import type { Confidence, ObjectRef, Severity, Step, Words } from '../findings/finding.ts';
import type { Links } from '../findings/folding.ts';
import type { Install } from '../karpenter/install.ts';
import type { Release } from '../karpenter/webhooks.ts';
import type { Listener, Sighting } from '../matching/log-match.ts';
import type { Complaint } from '../matching/status-match.ts';
import type { Metadata } from '../model/objects.ts';
import type { Kind, ObjectOf } from '../model/state.ts';

/** What a rule can ask to have read before its check runs. */
export type Inputs = { [K in Kind]: ObjectOf<K>[] } & { install: Install; release: Release };
export type Need = keyof Inputs;

/** What the log, the cluster and earlier audits have for one rule. */
export interface Material {
  sightings: Sighting[];
  complaints: Complaint[];
  open: OpenFinding[];
}

export interface Fault<Facts> {
  subject: string;
  confidence: Confidence;
  /** Overrides the rule's own. */
  severity?: Severity;
  grace?: number;
  /** Since when the cluster's objects show it, if they say. */
  since?: number;
  objects?: ObjectRef[];
  /** What the cluster shows, a sentence each. */
  evidence?: string[];
  /** The log lines that bear on it. */
  sightings?: Sighting[];
  /** Set where the state does not show the fault to be going on, so that its age is the span of the reports. */
  onlyReported?: boolean;
  /** The newest of those reports, if not a log line. */
  until?: number;
  /** How many more subjects it speaks for. */
  alsoFor?: number;
  trace?: Trace;
  /** Overrides how it folds. By default its scope is its objects. */
  links?: Partial<Links>;
  facts: Facts;
}

export type Verdict<Facts> = (
  | { outcome: 'fail'; faults: Fault<Facts>[] }
  | { outcome: 'pass' | 'not-applicable' | 'unknown'; reason: string }
) & {
  /** By subject, what there is on the open findings. By default, a verdict that sees no fault shows its recovery. */
  aftermaths?: ReadonlyMap<string, Aftermath>;
  /** The log lines that the cluster disproves. By default, a verdict that sees no fault disproves all. */
  spent?: Sighting[];
};

export const fail = <Facts>(...faults: Fault<Facts>[]): Verdict<Facts> => ({ outcome: 'fail', faults });
export const pass = (reason: string): Verdict<never> => ({ outcome: 'pass', reason });
export const notApplicable = (reason: string): Verdict<never> => ({ outcome: 'not-applicable', reason });
export const cannotTell = (reason: string): Verdict<never> => ({ outcome: 'unknown', reason });

export const refTo = (
  kind: string,
  { name, namespace }: Pick<Metadata, 'name'> & { namespace?: string },
): ObjectRef => ({
  kind,
  namespace: namespace ?? null,
  name,
});

export type Suspicion<Facts> = Pick<Fault<Facts>, 'subject' | 'severity' | 'objects' | 'facts'> & {
  sightings: Sighting[];
};

/** A fault that an upgrade would bring. `remedy` is the rule's usual one, written for the cluster as it is today. */
export interface Foresight {
  today: Scene;
  /** The release that runs today, and the one that would run. */
  from: string;
  to: string;
  remedy: Step[];
}

export interface Rule<Facts = unknown, Needs extends Need = Need> extends Listener {
  /** One sentence for the rule's page and the list of rules. */
  summary: string;
  /** How a person can tell that this is what is wrong. */
  confirm: string;
  /** A line that shows the fault, or for a rule that reads no log, its facts. Its page is written from this. */
  example?: { line: string } | { facts: Facts };
  /** Set for a rule about karpwatch's own sight, which applies with or without Karpenter. */
  aboutSight?: true;
  /** Set for the rule that judges a cluster whose controller is missing. */
  withoutController?: true;
  severity: Severity;
  /** How long the fault must last before it fires. */
  grace: number;
  /** The grace period while the cluster shows the harm, if not the usual one. */
  graceOfHarm?: number;
  /** The rules whose findings this one folds under. */
  explainedBy: readonly string[];
  references: readonly string[];
  /** If any of these is unread, the engine falls back on the log and `check` does not run. */
  needs: readonly Needs[];
  /** Why this release cannot have the fault. It holds even where the cluster is unread. */
  ruledOut?(release: Release): string | undefined;
  check(inputs: Pick<Inputs, Needs> & Material, scene: Scene): Verdict<Facts>;
  /** What the log alone suggests. Its subjects match those of `check`, so a confirmed finding keeps its id. */
  suspect?(sightings: Sighting[], scene: Scene): Suspicion<Facts>[];
  describe(facts: Facts, scene: Scene): Words;
  /** The words that differ before an upgrade. What mends a fault afterwards can do harm beforehand. */
  foresee?(facts: Facts, foresight: Foresight): Partial<Words>;
}

type Optional = 'signatures' | 'quiet' | 'explainedBy' | 'references';

/** A rule's facts are typed by the parameter of its `describe`. */
export function defineRule<Facts, const Needs extends Need = never>(
  rule: Omit<Rule<NoInfer<Facts>, Needs>, Optional | 'describe'> &
    Partial<Pick<Rule, Optional>> &
    Pick<Rule<Facts>, 'describe'>,
): Rule<Facts, Needs> {
  return { signatures: [], quiet: 0, explainedBy: [], references: [], ...rule };
}

export const upstreamIssue = (number: number): string =>
  `https://github.com/aws/karpenter-provider-aws/issues/${number}`;
