/** A breaking change that matters only during an upgrade, so no audit rule looks for it. */

import { gatherInputs, type PreflightInputs } from '../../engine/inputs.ts';
import { refTo } from '../../engine/rule.ts';
import type { ObjectRef, Step } from '../../findings/finding.ts';
import { controllerContainer, findController, variable } from '../../karpenter/controller.ts';
import type { Install } from '../../karpenter/install.ts';
import { within } from '../../karpenter/releases.ts';
import { UPGRADE_GUIDE } from '../../karpenter/upgrades.ts';
import type { Container } from '../../model/objects.ts';
import { itemsIfRead } from '../../model/read.ts';
import { inCluster } from '../../remedies/commands.ts';
import { crosses, type Hop } from '../path.ts';
import { type Answer, unanswered } from '../report.ts';
import type { Today } from '../today.ts';

const MAX_OBJECTS = 20;

type Need = keyof PreflightInputs;

export interface Effect {
  title: string;
  cause: string;
  remedy: Step[];
  /** An empty list means that nothing is affected, and nothing is reported. */
  objects?: ObjectRef[];
  /** Reports a warning, even if the change can block. */
  onlyWarns?: boolean;
  avoid?: string[];
}

export interface Change<Needs extends Need = Need> {
  id: string;
  /** The release that introduces it, or a test for the steps that it applies to. */
  at: string | ((hop: Hop) => boolean);
  /** Whether it can block: always, or at some steps. */
  blocks?: true | ((today: Today, hop: Hop) => boolean);
  replacesNodes?: true;
  /** Rules and checks that report the same problem more precisely. */
  explainedBy?: readonly string[];
  reference?: string;
  needs: readonly Needs[];
  effect(inputs: Pick<PreflightInputs, Needs>, today: Today, hop: Hop): Effect | undefined;
}

export const defineChange = <const Needs extends Need = never>(change: Change<Needs>): Change<Needs> => change;

export const refsTo = (kind: string, objects: { metadata: { name: string; namespace?: string } }[]): ObjectRef[] =>
  objects.map(({ metadata }) => refTo(kind, metadata));

export function checkChange(change: Change, today: Today, hop: Hop): Answer {
  const { id: rule, at, replacesNodes, explainedBy, reference = UPGRADE_GUIDE } = change;
  const answer: Answer = { concerns: [], unchecked: [] };
  if (!(typeof at === 'string' ? crosses(hop, at) : at(hop))) return answer;

  const blocks = change.blocks === true || (change.blocks?.(today, hop) ?? false);
  const inputs = gatherInputs(change.needs, today);
  if (!inputs.ok) return unanswered(rule, inputs.detail, blocks);
  const effect = change.effect(inputs.value, today, hop);
  if (!effect || effect.objects?.length === 0) return answer;

  const { title, cause, objects = [], onlyWarns, avoid = [] } = effect;
  const concern = {
    ...{ rule, title, cause, avoid, replacesNodes, explainedBy },
    objects: objects.slice(0, MAX_OBJECTS),
    objectCount: objects.length,
    foreseen: [],
    remedy: inCluster(today, effect.remedy),
    references: [reference],
    blocks: blocks && !onlyWarns,
  };
  return { ...answer, concerns: [concern] };
}

export const deploymentRef = ({ deployment, namespace }: Install): ObjectRef =>
  refTo('Deployment', { name: deployment, namespace });

export const controllerOf = ({ state }: Today): Container | undefined =>
  controllerContainer(findController(itemsIfRead(state.deployments))?.spec.template.spec.containers ?? []);

/** The gate was off by default before 0.33, and was removed in 1.0. */
export function driftIsOn(today: Today): boolean {
  const container = controllerOf(today);
  const gate = /\bDrift=(\w+)/.exec((container && variable(container, 'FEATURE_GATES')?.value) ?? '')?.[1];
  const { version } = today.karpenter.release;
  return within(version, '>=1.0.0') || (gate ? gate === 'true' : within(version, '>=0.33.0'));
}
