/** Resolves the `needs` of a rule, or of a preflight check. */

import { clip, oneLine } from '../../base/text.ts';
import type { AuditContext } from '../context/audit-context.ts';
import { type Read, read, unread } from '../model/read.ts';
import { accessError, resourceOf } from '../model/state.ts';
import type { ClusterNode, Workload } from '../model/survey.ts';
import type { Inputs } from './rule.ts';

export const NOT_SURVEYED = "only karpwatch preflight lists the cluster's pods and nodes";

/** Preflight also reads every pod and node. */
export type PreflightInputs = Inputs & { workloads: Workload[]; nodes: ClusterNode[] };

/** Every needed input, or the reason that the first missing one was not read. */
export function gatherInputs<Needs extends keyof PreflightInputs>(
  needs: readonly Needs[],
  context: AuditContext,
): Read<Pick<PreflightInputs, Needs>> {
  const inputs: Partial<Record<Needs, unknown>> = {};
  for (const need of needs) {
    const input = inputFor(need, context);
    if (!input.ok) return input;
    inputs[need] = input.value;
  }
  return read(inputs as Pick<PreflightInputs, Needs>);
}

function inputFor(
  need: keyof PreflightInputs,
  { state, karpenter: { install, release } }: AuditContext,
): Read<unknown> {
  if (need === 'release') {
    if (install.ok && install.value?.rollingOut)
      return unread('failed', 'two Karpenter images are running side by side');
    return release ? read(release) : unread('failed', "Karpenter's version is unknown");
  }
  if (accessError(state)) return unread('not-given', 'the cluster was not read');
  if (need === 'install') return named(resourceOf('deployments'), install);
  if (need !== 'workloads' && need !== 'nodes') return named(resourceOf(need), state[need]);
  if (!state.survey) return unread('not-given', NOT_SURVEYED);
  return need === 'nodes' ? named('nodes', state.survey.nodes) : named('pods', state.survey.pods);
}

const named = (resource: string, list: Read<unknown>): Read<unknown> =>
  list.ok ? list : { ...list, detail: `${resource} could not be read (${clip(oneLine(list.detail), 200)})` };
